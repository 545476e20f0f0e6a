{{/*
The node's settings, and the files in /etc/millrace/node that they name, as YAML:
{settings: {KEY: VALUE}, files: {FILE: {secret: NAME, key: KEY}}}.

Two providers read secrets. "dir" is for connectors, and sees only connectorSecrets. "node" is for
these settings: it has no allowed paths, so no connector can read the node's own files through it.
*/}}
{{- define "millrace.worker" -}}
{{- $directory := "org.apache.kafka.common.config.provider.DirectoryConfigProvider" }}
{{- $files := dict "credentials" (dict "secret" (include "millrace.authSecret" .) "key" "credentials") }}
{{- $settings := dict
  "bootstrap.servers" (join "," .Values.kafka.bootstrapServers)
  "group.id" (include "millrace.group" .)
  "listeners" (print (include "millrace.scheme" .) "://:8083")
  "millrace.auth.file" "/etc/millrace/node/credentials"
  "millrace.log.format" "json"
  "millrace.store" .Values.store
  "config.providers.node.class" $directory
  "config.providers.dir.class" $directory
  "config.providers.dir.param.allowed.paths" "/etc/millrace/secrets"
}}

{{- with .Values.tls.secret }}
{{- $tls := dict "clientSecret" . "certificateKey" "tls.crt" "privateKeyKey" "tls.key" }}
{{- include "millrace.ssl" (dict "tls" $tls "name" "api" "prefix" "listeners.https." "settings" $settings "files" $files) }}
{{- end }}

{{- $client := dict }}
{{- with .Values.kafka }}
{{- $protocol := ternary "SSL" "PLAINTEXT" .tls.enabled }}
{{- include "millrace.ssl" (dict "tls" .tls "name" "kafka" "prefix" "" "settings" $client "files" $files) }}
{{- if .sasl.mechanism }}
{{- $protocol = print "SASL_" $protocol }}
{{- $_ := set $client "sasl.mechanism" .sasl.mechanism }}
{{- end }}
{{- if .sasl.secret }}
{{- $_ := set $files "kafka.jaas" (dict "secret" .sasl.secret "key" .sasl.jaasKey) }}
{{- $_ := set $client "sasl.jaas.config" "${node:/etc/millrace/node:kafka.jaas}" }}
{{- end }}
{{- $_ := set $client "security.protocol" $protocol }}
{{- $client = mergeOverwrite $client (.client | default dict) }}
{{- end }}
{{- range $key, $value := $client }}
{{- range list "" "consumer." "producer." }}
{{- $_ := set $settings (print . $key) $value }}
{{- end }}
{{- end }}

{{- if eq .Values.store "etcd" }}
{{- $_ := set $settings "millrace.etcd.endpoints" (join "," .Values.etcd.endpoints) }}
{{- include "millrace.ssl" (dict "tls" .Values.etcd.tls "name" "etcd" "prefix" "millrace.etcd." "settings" $settings "files" $files) }}
{{- with $secret := .Values.etcd.loginSecret }}
{{- range list "username" "password" }}
{{- $_ := set $files (print "etcd." .) (dict "secret" $secret "key" .) }}
{{- $_ := set $settings (print "millrace.etcd." .) (printf "${node:/etc/millrace/node:etcd.%s}" .) }}
{{- end }}
{{- end }}
{{- end }}

{{- range $key, $value := .Values.config }}
{{- $_ := set $settings $key $value }}
{{- end }}
{{- $_ := set $settings "config.providers" (list "node" "dir" (get (.Values.config | default dict) "config.providers") | compact | join ",") }}
{{- dict "settings" $settings "files" $files | toYaml }}
{{- end }}

{{/* Adds to .settings and .files what .tls asks for. */}}
{{- define "millrace.ssl" -}}
{{- if .tls.caSecret }}
{{- $_ := set .files (print .name ".ca") (dict "secret" .tls.caSecret "key" .tls.caKey) }}
{{- $_ := set .settings (print .prefix "ssl.truststore.location") (printf "/etc/millrace/node/%s.ca" .name) }}
{{- end }}
{{- if .tls.clientSecret }}
{{- $_ := set .files (print .name ".crt") (dict "secret" .tls.clientSecret "key" .tls.certificateKey) }}
{{- $_ := set .files (print .name ".key") (dict "secret" .tls.clientSecret "key" .tls.privateKeyKey) }}
{{- $_ := set .settings (print .prefix "ssl.keystore.certificate.chain") (printf "${node:/etc/millrace/node:%s.crt}" .name) }}
{{- $_ := set .settings (print .prefix "ssl.keystore.key") (printf "${node:/etc/millrace/node:%s.key}" .name) }}
{{- end }}
{{- end }}

{{/* A properties file. JSON's escapes are also its escapes, and JSON writes 1000000 where Helm writes 1e+06. */}}
{{- define "millrace.properties" -}}
{{- range $key, $value := . }}
{{- $text := toRawJson $value | trimPrefix `"` | trimSuffix `"` }}
{{- $secret := regexMatch `(password|secret|keystore\.key|user\.info|auth\.token)$` $key }}
{{- $login := and (hasSuffix "sasl.jaas.config" $key) (regexMatch `(?i)(password|secret)\s*=` $text) }}
{{- if and (or $secret $login) $text (not (contains "${" $text)) }}
{{- fail (printf "the setting %s holds a secret, which whoever can list pods would see. Put it in a Secret, and pass it as a CONNECT_* variable in extraEnv" $key) }}
{{- end }}
{{ $key }}={{ $text }}
{{- end }}
{{- end }}
