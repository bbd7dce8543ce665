apiVersion: driver.example.invalid/v1
kind: GPUProfile
metadata:
  name: {{ .Release.Name }}
spec:
  computeMode: {{ .Values.computeMode }}
