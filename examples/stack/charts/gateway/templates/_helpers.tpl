{{/*
The subcharts use these too. Names come from the chart and not from the release,
so the parts find one another whether they are one release or three.
*/}}

{{- define "gateway.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/part-of: gateway
{{- end }}

{{- define "gateway.image" -}}
{{ .Values.global.registry }}/{{ .Chart.Name }}:{{ .Chart.AppVersion }}
{{- end }}
