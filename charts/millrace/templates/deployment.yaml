{{- $worker := include "millrace.worker" . | fromYaml }}
{{- $stopMillis := get (.Values.config | default dict) "task.shutdown.graceful.timeout.ms" | default 20000 | int64 }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "millrace.name" . }}
  {{- include "millrace.metadata" . | nindent 2 }}
  {{- with .Values.deploymentAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- if not (or .Values.hpa.enabled .Values.keda.enabled) }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  # A node goes only once its successor has joined and stayed.
  minReadySeconds: 3
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "millrace.nodes" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "millrace.nodes" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        # The worker file belongs to the pod, unlike a ConfigMap: a change rolls the pods, and
        # an old pod that restarts during an upgrade reads the settings that match its mounts.
        millrace/worker.properties: |
          {{- include "millrace.properties" $worker.settings | trim | nindent 10 }}
    spec:
      {{- include "millrace.pod" . | nindent 6 }}
      # The delay, the time that tasks get to flush and commit, and 15 s to leave the cluster.
      terminationGracePeriodSeconds: {{ add .Values.terminationDelaySeconds (div $stopMillis 1000) 15 }}
      {{- with .Values.topologySpreadConstraints }}
      {{- $own := dict "labelSelector" (dict "matchLabels" (include "millrace.nodes" $ | fromYaml)) "matchLabelKeys" (list "pod-template-hash") }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ merge (deepCopy .) $own | toJson }}
        {{- end }}
      {{- end }}
      containers:
        - name: millrace
          {{- include "millrace.container" . | nindent 10 }}
          args: [serve, /etc/millrace/node/worker.properties]
          env:
            - name: MEMORY_LIMIT_MIB
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: 1Mi}
            # As many MB as the limit has MiB, which is 95% of it.
            - name: GOMEMLIMIT
              value: $(MEMORY_LIMIT_MIB)000000
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: api, containerPort: 8083}
          {{- $scheme := include "millrace.scheme" . | upper }}
          # A starting node answers nothing until it reaches Kafka.
          startupProbe:
            httpGet: {path: /health/live, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /health/live, port: api, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health/ready, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          {{- with .Values.terminationDelaySeconds }}
          # SIGTERM follows, on which the node drains: each task flushes, commits and moves.
          lifecycle:
            preStop:
              sleep: {seconds: {{ . }}}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: node, mountPath: /etc/millrace/node, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range $i, $name := .Values.connectorSecrets }}
            - {name: secret-{{ $i }}, mountPath: /etc/millrace/secrets/{{ $name }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: node
          projected:
            sources:
              - downwardAPI:
                  items:
                    - path: worker.properties
                      fieldRef:
                        fieldPath: metadata.annotations['millrace/worker.properties']
              {{- range $path, $from := $worker.files }}
              - secret:
                  name: {{ quote $from.secret }}
                  items: [{key: {{ quote $from.key }}, path: {{ $path }}}]
              {{- end }}
        - name: tmp
          emptyDir: {}
        {{- range $i, $name := .Values.connectorSecrets }}
        - name: secret-{{ $i }}
          secret: {secretName: {{ quote $name }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
