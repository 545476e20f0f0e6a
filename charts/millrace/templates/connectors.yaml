{{- /*
A Job applies the connectors, once for each release. Were they files that each node applies as it
starts, an old pod that restarts would undo a change, and nothing would delete a connector.
They are in a Secret because a config may hold a password.
*/}}
{{- $name := include "millrace.name" . }}
{{- $trust := and .Values.tls.secret .Values.tls.caKey }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-connectors
  {{- include "millrace.metadata" . | nindent 2 }}
{{- with .Values.connectors }}
data:
  {{- range $name, $connector := . }}
  {{- $file := dict "name" $name "config" $connector.config "initial_state" ($connector.initialState | default "RUNNING") }}
  {{ print $name ".json" | quote }}: {{ toRawJson $file | b64enc }}
  {{- end }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-apply
  {{- include "millrace.metadata" . | nindent 2 }}
  annotations:
    # With no connectors declared, an upgrade may still have the last one to delete.
    helm.sh/hook: {{ if .Values.connectors }}post-install,{{ end }}post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  # Old pods can still answer, and refuse a config that needs the new ones' secrets or version.
  backoffLimit: 4
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        {{- merge (include "millrace.applier" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "millrace.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: apply
          {{- include "millrace.container" . | nindent 10 }}
          args: [connectors, apply, /etc/millrace/connectors, --prune, "--owner={{ .Release.Namespace }}.{{ .Release.Name }}", --wait=2m]
          env:
            - name: MILLRACE_URL
              value: {{ include "millrace.scheme" . }}://{{ include "millrace.host" . }}:{{ .Values.service.port }}
            - name: MILLRACE_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ include "millrace.authSecret" . | quote }}, key: apply-token}
            {{- if $trust }}
            - {name: MILLRACE_CA_FILE, value: /etc/millrace/api/ca.crt}
            {{- end }}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: connectors, mountPath: /etc/millrace/connectors, readOnly: true}
            {{- if $trust }}
            - {name: api, mountPath: /etc/millrace/api, readOnly: true}
            {{- end }}
      volumes:
        - name: connectors
          secret: {secretName: {{ $name }}-connectors}
        {{- if $trust }}
        - name: api
          secret:
            secretName: {{ quote .Values.tls.secret }}
            items: [{key: {{ quote .Values.tls.caKey }}, path: ca.crt}]
        {{- end }}
