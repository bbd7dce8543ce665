logFormat: text
logLevel: debug
runtimeClientConnection: {qps: 1000, burst: 2000}
leaderElection: {enabled: {{.Elect}}, leaseDuration: {{.Lease}}, renewDeadline: {{.Renew}}, retryPeriod: {{.Retry}}}
debugging: {enableProfiling: {{not .Elect}}}
applicationGroups: {enabled: true}
topologyAwareScheduling:
  enabled: true
  levels:
  - {domain: block, key: topology.coppice.dev/block}
  - {domain: rack, key: topology.coppice.dev/rack}
  - {domain: host, key: kubernetes.io/hostname}
server:
  healthProbes: {bindAddress: 127.0.0.1, port: {{.Health}}}
  metrics: {bindAddress: 127.0.0.1, port: {{.Metrics}}}
  webhooks: {bindAddress: 127.0.0.1, port: {{.Webhooks}}}
