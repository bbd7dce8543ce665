{{- /* As templates, because Helm never upgrades crds/. Deleting them would delete every workload. */}}
{{- if .Values.crds.enabled }}
{{- range $_, $file := .Files.Glob "definitions/*.yaml" }}
{{- $crd := toString $file | trimPrefix "---\n" | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
