{{- $groups := .Values.applicationGroups }}
{{- $namespaces := $groups.secretNamespaces | default (list "default" .Release.Namespace) | uniq }}
{{- /* The first three objects are always rendered, if empty: `kubectl apply` takes a right away only by emptying one. */}}
# It names nobody unless ApplicationGroups are on, and have no serviceAccountName.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: coppice-helm
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
{{- if and $groups.enabled (not $groups.serviceAccountName) }}
subjects:
  - {kind: ServiceAccount, name: coppice-helm, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coppice-helm-tenants
{{- if and $groups.enabled $groups.serviceAccountName }}
# Tenants' accounts do the installing. Helm's own looks for them, and reads the repositories' Secrets.
rules:
  - apiGroups: [""]
    resources: [namespaces, serviceaccounts{{ if has "*" $namespaces }}, secrets{{ end }}]
    verbs: [get]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coppice-applicationgroups
{{- if $groups.enabled }}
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
{{- if $groups.serviceAccountName }}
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
