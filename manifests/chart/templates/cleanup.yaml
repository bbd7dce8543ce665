{{- /* With the controller gone, its finalizers would keep objects and their namespaces for ever. */}}
{{- define "coppice.cleanupHook" -}}
name: coppice-cleanup
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- /* Where neither feature was ever on there is no finalizer, and uninstalling needs no pod. */}}
{{- $earlier := lookup "v1" "ConfigMap" .Release.Namespace "coppice-cleanup" }}
{{- if or .Values.applicationGroups.enabled .Values.mnnvl.enabled $earlier }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: coppice-cleanup
  namespace: {{ .Release.Namespace | quote }}
data:
  purpose: Remembers that objects may have Coppice's finalizers, even if the features are switched off.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "coppice.cleanupHook" . | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "coppice.cleanupHook" . | nindent 2 }}
rules:
  - apiGroups: [orkestra.azure.microsoft.com]
    resources: [applicationgroups]
    verbs: [list, patch]
  - apiGroups: [resource.nvidia.com]
    resources: [computedomains]
    verbs: [list, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "coppice.cleanupHook" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coppice-cleanup}
subjects:
  - {kind: ServiceAccount, name: coppice-cleanup, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "coppice.cleanupHook" . | nindent 2 }}
    helm.sh/hook-weight: "1"
  namespace: {{ .Release.Namespace | quote }}
spec:
  backoffLimit: 2
  template:
    spec:
      serviceAccountName: coppice-cleanup
      restartPolicy: Never
      {{- include "coppice.podSpec" (list . (omit .Values.controller "affinity")) | nindent 6 }}
      containers:
        - name: cleanup
          {{- include "coppice.container" (list . "controller") | nindent 10 }}
          args: [cleanup]
          resources:
            requests: {cpu: 50m, memory: 64Mi}
{{- end }}
