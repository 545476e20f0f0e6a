{{- /* Mistakes that span several values, for which the schema's messages would name no cure. */}}
{{- with .Values }}
{{- if not .kafka.bootstrapServers }}
{{- fail "set kafka.bootstrapServers, such as kafka.kafka.svc:9092" }}
{{- end }}
{{- if and (or .kafka.tls.caSecret .kafka.tls.clientSecret) (not .kafka.tls.enabled) }}
{{- fail "kafka.tls names a Secret but is off: set kafka.tls.enabled" }}
{{- end }}
{{- if and .kafka.sasl.secret (not .kafka.sasl.mechanism) }}
{{- fail "kafka.sasl.secret needs kafka.sasl.mechanism" }}
{{- end }}
{{- if and (regexMatch "^(PLAIN|SCRAM)" .kafka.sasl.mechanism) (not .kafka.sasl.secret) }}
{{- fail "kafka.sasl.mechanism needs kafka.sasl.secret, a Secret with the JAAS entry" }}
{{- end }}
{{- if ne (eq .store "etcd") (not (empty .etcd.endpoints)) }}
{{- fail "store: etcd and etcd.endpoints go together: set both or neither" }}
{{- end }}
{{- if and .auth.existingSecret .auth.credentials }}
{{- fail "auth.credentials has no effect with auth.existingSecret: put the lines in that Secret's key credentials" }}
{{- end }}
{{- if and .hpa.enabled .keda.enabled }}
{{- fail "hpa and keda would fight over the replicas: enable one" }}
{{- end }}
{{- range $name, $scaler := pick . "hpa" "keda" }}
{{- if gt (int $scaler.minReplicas) (int $scaler.maxReplicas) }}
{{- fail (printf "%s.minReplicas is above %s.maxReplicas" $name $name) }}
{{- end }}
{{- end }}
{{- if and .keda.enabled (not .keda.serverAddress) }}
{{- fail "keda needs keda.serverAddress, the URL of Prometheus" }}
{{- end }}
{{- if and .keda.enabled (not .serviceMonitor.enabled) (not .keda.query) }}
{{- fail "keda reads lag from Prometheus: set serviceMonitor.enabled, or keda.query if you scrape the nodes yourself" }}
{{- end }}
{{- range $key, $value := dict "bootstrap.servers" "kafka.bootstrapServers" "group.id" "groupId" "millrace.store" "store" "listeners" "tls.secret or service.port" "millrace.auth.file" "auth" "security.protocol" "kafka.tls and kafka.sasl" }}
{{- if hasKey ($.Values.config | default dict) $key }}
{{- fail (printf "the chart sets %s: remove it from config, and use %s" $key $value) }}
{{- end }}
{{- end }}
{{- /* Helm reads a file's numbers as float64, which is sure to keep only 15 digits. */}}
{{- $settings := dict "config" .config "kafka.client" .kafka.client }}
{{- range $name, $connector := .connectors }}
{{- $_ := set $settings (printf "connectors.%s.config" $name) $connector.config }}
{{- end }}
{{- range $place, $values := $settings }}
{{- range $key, $value := $values }}
{{- if and (kindIs "float64" $value) (regexMatch `[1-9][0-9]{15}|e\+` (toJson $value | replace "." "")) }}
{{- fail (printf "%s in %s has over 15 digits, which Helm rounds: put the number in quotes" $key $place) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
