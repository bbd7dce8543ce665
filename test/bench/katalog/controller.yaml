# The sandbox's own configuration.
apiVersion: operator.config.grove.io/v1alpha1
kind: OperatorConfiguration
logFormat: text
runtimeClientConnection: {qps: 1000, burst: 2000}
applicationGroups: {enabled: true}
topologyAwareScheduling:
  enabled: true
  levels:
  - {domain: rack, key: topology.coppice.dev/rack}
  - {domain: host, key: kubernetes.io/hostname}
