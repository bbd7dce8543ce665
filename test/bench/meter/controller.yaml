# The sandbox's own configuration, with the profiling server on.
apiVersion: operator.config.grove.io/v1alpha1
kind: OperatorConfiguration
logFormat: text
runtimeClientConnection: {qps: 1000, burst: 2000}
applicationGroups: {enabled: true}
debugging: {enableProfiling: true}
topologyAwareScheduling:
  enabled: true
  levels:
  - {domain: zone, key: topology.kubernetes.io/zone}
  - {domain: block, key: topology.coppice.dev/block}
  - {domain: rack, key: topology.coppice.dev/rack}
  - {domain: host, key: kubernetes.io/hostname}
