apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: static
  volumeName: {{ .Release.Name }}
  resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {store: {{ .Release.Name }}}
  template:
    metadata:
      labels: {store: {{ .Release.Name }}}
    spec:
      containers: [{name: main, image: "example.invalid/store:{{ .Values.tag }}"}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: {{ .Release.Name }}}}]
