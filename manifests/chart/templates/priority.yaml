{{- if not .Values.priorityClassName }}
# Some clusters keep the system's own classes to kube-system.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: coppice
value: 1000000000
description: For Coppice's scheduler and controller, not for workloads.
{{- end }}
