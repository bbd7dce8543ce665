# A Prometheus rule file. The rules name no job, so they work however Coppice is scraped.
groups:
- name: coppice
  rules:
  - alert: CoppiceSchedulerDown
    # Only the leader has this metric.
    expr: absent(coppice_pending_gangs)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No Coppice scheduler is leading.
      description: Pods that name it stay pending. Check the coppice-scheduler pods, their Lease, and that Prometheus can scrape them.

  - alert: CoppiceControllerDown
    expr: absent(coppice_operator_workers)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No Coppice controller is answering.
      description: Lost pods are not replaced, and PodCliqueSets cannot be changed. Check the coppice-controller pods, and that Prometheus can scrape them.

  - alert: CoppiceGangsFailToBind
    expr: sum by (reason) (rate(coppice_gang_plan_failures_total[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Gangs find room, but are not bound.
      description: Plans have ended in {{ $labels.reason }} for 15 minutes. The gangs' events and the scheduler's log give the cause.

  - alert: CoppiceGangStarved
    # These are the reasons of a gang that does not simply ask for more than is free.
    expr: max by (reason) (coppice_pending_gang_longest_wait_seconds{reason=~"Fragmented|DomainFull|DomainSplit|Preempting|SearchUndecided"}) > 3600
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A gang has waited over an hour for room in the right place.
      description: A gang has been pending for {{ $value | humanizeDuration }}, now as {{ $labels.reason }}. Find it with kubectl get events --all-namespaces --field-selector reason={{ $labels.reason }}, or in kubectl get podgangs --all-namespaces.

  - alert: CoppiceReconcilesFailing
    expr: |
      sum by (operator) (rate(coppice_operator_reconcile_failures_total[10m]))
        / sum by (operator) (rate(coppice_operator_reconcile_duration_seconds_count[10m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Most of an operator's reconciles fail.
      description: "{{ $value | humanizePercentage }} of the reconciles of {{ $labels.operator }} fail. The controller's log gives the errors."

  - alert: CoppiceControllerBehind
    expr: max by (operator) (coppice_operator_queue_depth) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: An operator cannot keep up.
      description: The queue of {{ $labels.operator }} has not been empty for 15 minutes. Raise its concurrentSyncs, or runtimeClientConnection.qps.

  - alert: CoppiceRollbackFailed
    expr: sum(increase(coppice_helm_action_duration_seconds_count{action="rollback",result="failed"}[30m])) > 0
    labels: {severity: warning}
    annotations:
      summary: An ApplicationGroup's release could not be rolled back.
      description: The release may be left half upgraded. Find it with kubectl get applicationgroups.
