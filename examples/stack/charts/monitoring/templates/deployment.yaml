apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      containers:
      - name: collector
        image: {{ .Values.image }}:{{ .Chart.AppVersion }}
        args:
        - --scrape-interval={{ .Values.scrapeInterval }}
