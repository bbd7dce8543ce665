# Helm's rights belong to an account of their own, which no pod runs as.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coppice-helm
  namespace: coppice-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: coppice-helm
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: coppice-helm, namespace: coppice-system}
---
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
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [coppice-helm]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: coppice-applicationgroups
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coppice-applicationgroups}
subjects:
  - {kind: ServiceAccount, name: coppice-controller, namespace: coppice-system}
