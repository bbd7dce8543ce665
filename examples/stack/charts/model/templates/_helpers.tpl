{{/* The leader and the workers run the same pod. */}}
{{- define "model.podSpec" -}}
containers:
- name: engine
  image: {{ .Values.image }}:{{ .Chart.AppVersion }}
  args:
  - --gpu-profile={{ .Release.Name }}
  resources:
    limits: {nvidia.com/gpu: 8}
{{- end }}
