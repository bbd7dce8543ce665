{{- /* As templates, because Helm never upgrades crds/. Deleting them would delete every workload. */}}
{{- if .Values.crds.enabled }}
{{- range $_, $file := .Files.Glob "definitions/*.yaml" }}
{{- $crd := toString $file | trimPrefix "---\n" | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- $_ := set $crd.metadata "labels" (dict "coppice.dev/protected" "true") }}
---
{{ toYaml $crd }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "coppice.protection" . | nindent 2 }}
spec:
  matchConstraints:
    objectSelector:
      matchLabels: {coppice.dev/protected: "true"}
    resourceRules:
      - {apiGroups: [apiextensions.k8s.io], apiVersions: ["*"], resources: [customresourcedefinitions], operations: [DELETE]}
      - {apiGroups: [""], apiVersions: ["*"], resources: [namespaces], operations: [DELETE]}
  validations:
    - expression: "false"
      reason: Forbidden
      message: >-
        all that it holds would be deleted with it, and Coppice can be removed without that.
        To delete it anyway, first remove its label coppice.dev/protected
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "coppice.protection" . | nindent 2 }}
spec:
  policyName: coppice-protection
  validationActions: [Deny]
{{- end }}
