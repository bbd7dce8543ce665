apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {version: "{{ .Values.version }}"}
{{- if .Values.replicas }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ .Release.Name }}}
spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Gi}}}
---
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: {{ .Values.replicas }}
  template:
    terminationDelay: 3s
    topologyConstraint: {pack: {required: rack}}
    cliques:
    - name: worker
      spec:
        replicas: 2
        podSpec:
          containers:
          - name: main
            image: example.invalid/model
            args: ["--weights=https://models.example.invalid/v{{ .Values.version }}"]
            resources: {limits: {nvidia.com/gpu: 4}}
{{- end }}
