apiVersion: v1
kind: Service
metadata:
  name: {{ .Chart.Name }}
spec:
  selector:
    {{- include "gateway.labels" . | nindent 4 }}
  ports:
  - port: 9000
