apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: coppice
    pluginConfig:
      - name: gang
        args: {claimAfter: 3s, holdLostSlotFor: 5s, releasePartialAfter: 5s}
