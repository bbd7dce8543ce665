apiVersion: v1
kind: ConfigMap
metadata:
  name: coppice-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "coppice.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "coppice.schedulerConfig" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coppice-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: coppice-scheduler
    {{- include "coppice.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: coppice-scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: coppice-scheduler
        {{- include "coppice.labels" . | nindent 8 }}
      annotations:
        coppice.dev/config-checksum: {{ include "coppice.schedulerConfig" . | sha256sum }}
        {{- with .Values.scheduler.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: coppice-scheduler
      priorityClassName: {{ .Values.priorityClassName | default "coppice" | quote }}
      {{- include "coppice.podSpec" (list . .Values.scheduler) | nindent 6 }}
      {{- include "coppice.spread" "scheduler" | nindent 6 }}
      containers:
        - name: scheduler
          {{- include "coppice.container" (list . "scheduler") | nindent 10 }}
          resources:
            {{- toYaml .Values.scheduler.resources | nindent 12 }}
          args:
            - --config=/etc/coppice/config/config.yaml
            - --logging-format={{ .Values.logFormat }}
            - -v={{ get (dict "debug" 4 "info" 1 "error" 0) .Values.logLevel }}
            {{- with .Values.scheduler.extraNames }}
            - {{ print "--extra-scheduler-names=" (join "," .) | quote }}
            {{- end }}
            {{- range .Values.scheduler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.scheduler.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 10259}
          startupProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /livez}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /livez}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/coppice/config, readOnly: true}
      volumes:
        - name: config
          configMap: {name: coppice-scheduler}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coppice-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "coppice.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: coppice-scheduler
