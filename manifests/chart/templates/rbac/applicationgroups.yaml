{{- $groups := .Values.applicationGroups }}
{{- if $groups.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coppice-applicationgroups
rules:
  - apiGroups: [orkestra.azure.microsoft.com]
    resources: [applicationgroups]
    verbs: [get, list, watch, patch]
  - apiGroups: [orkestra.azure.microsoft.com]
    resources: [applicationgroups/status]
    verbs: [patch]
  # A group that goes with its CRD uninstalls nothing.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [applicationgroups.orkestra.azure.microsoft.com]
    verbs: [get]
  {{- with $groups.serviceAccountName }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [{{ quote . }}]
    verbs: [impersonate]
  {{- end }}
---
{{ include "coppice.binding" (list . "ClusterRole" "coppice-applicationgroups" "coppice-controller") }}
---
# Helm's rights belong to an account that no pod runs as, and the controller impersonates.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coppice-helm
  namespace: {{ .Release.Namespace | quote }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: coppice-applicationgroups
  namespace: {{ .Release.Namespace | quote }}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [coppice-helm]
    verbs: [impersonate]
  # Each group owns one, which shows whether it was deleted with --cascade=orphan.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, delete]
---
{{ include "coppice.binding" (list . "Role" "coppice-applicationgroups" "coppice-controller" .Release.Namespace) }}
---
{{- if not $groups.serviceAccountName }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: coppice-helm
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: coppice-helm, namespace: {{ .Release.Namespace | quote }}}
{{- else }}
{{- $namespaces := $groups.secretNamespaces | default (list "default" .Release.Namespace) | uniq }}
# Tenants' accounts do the installing. This one looks for them, and reads the repositories' Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coppice-helm-tenants
rules:
  - apiGroups: [""]
    resources: [namespaces, serviceaccounts{{ if has "*" $namespaces }}, secrets{{ end }}]
    verbs: [get]
---
{{ include "coppice.binding" (list . "ClusterRole" "coppice-helm-tenants" "coppice-helm") }}
{{- range without $namespaces "*" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: coppice-helm-secrets
  namespace: {{ quote . }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
{{ include "coppice.binding" (list $ "Role" "coppice-helm-secrets" "coppice-helm" .) }}
{{- end }}
{{- end }}
{{- end }}
