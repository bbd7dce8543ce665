# Short times, so that each of these falls due within a schedule.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: coppice
  pluginConfig:
  - name: gang
    args: {claimAfter: 3s, holdLostSlotFor: 3s, releasePartialAfter: 3s}
