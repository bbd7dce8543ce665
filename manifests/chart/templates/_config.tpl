{{- define "coppice.controllerConfig" -}}
{{- with .Values.topology }}
  {{- if and .enabled (not .levels) }}
    {{- fail "topology.levels is empty: list the cluster's levels, or set topology.enabled to false" }}
  {{- end }}
  {{- $seen := dict }}
  {{- range .levels }}
    {{- range $field, $value := . }}
      {{- if hasKey $seen (print $field $value) }}
        {{- fail (printf "topology.levels has the %s %s twice: give each level its own domain and key" $field $value) }}
      {{- end }}
      {{- $_ := set $seen (print $field $value) true }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $config := dict
  "apiVersion" "operator.config.grove.io/v1alpha1"
  "kind" "OperatorConfiguration"
  "leaderElection" (dict "enabled" true "resourceNamespace" .Release.Namespace)
  "logLevel" .Values.logLevel
  "logFormat" .Values.logFormat
  "topologyAwareScheduling" .Values.topology
  "network" (dict "autoMNNVLEnabled" .Values.mnnvl.enabled)
  "authorizer" .Values.authorizer
  "applicationGroups" .Values.applicationGroups
}}
{{- if eq .Values.certificates.mode "cert-manager" }}
  {{- $_ := set $config "server" (dict "webhooks" (dict "certProvisionMode" "manual" "serverCertDir" "/etc/coppice/tls")) }}
{{- end }}
{{- mergeOverwrite (deepCopy (.Values.controller.config | default dict)) $config | toYaml }}
{{- end }}

{{- define "coppice.schedulerConfig" -}}
{{- $config := dict "apiVersion" "kubescheduler.config.k8s.io/v1" "kind" "KubeSchedulerConfiguration" }}
{{- mergeOverwrite (deepCopy (.Values.scheduler.config | default dict)) $config | toYaml }}
{{- end }}
