{{- if not .Values.auth.existingSecret }}
{{- $name := include "millrace.authSecret" . }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $lines := list }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  {{- include "millrace.metadata" . | nindent 2 }}
data:
  {{- range $key, $login := dict "admin-password" "admin:sha256=%s:admin" "apply-token" "helm:sha256=%s:operator" "metrics-token" "prometheus:sha256=%s:viewer" }}
  {{- $secret := get $stored $key | b64dec | default (randAlphaNum 40) }}
  {{- $lines = sha256sum $secret | printf $login | append $lines }}
  {{ $key }}: {{ b64enc $secret }}
  {{- end }}
  credentials: {{ concat $lines (.Values.auth.credentials | default list) | join "\n" | b64enc }}
{{- end }}
