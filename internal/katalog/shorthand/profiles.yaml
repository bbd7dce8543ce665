resources:
  tiny: {requests: {cpu: 25m, memory: 64Mi}, limits: {cpu: 100m, memory: 128Mi}}
  small: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 500m, memory: 512Mi}}
  medium: {requests: {cpu: 250m, memory: 256Mi}, limits: {cpu: "1", memory: 1Gi}}
  large: {requests: {cpu: 500m, memory: 512Mi}, limits: {cpu: "2", memory: 2Gi}}
  burst: {requests: {cpu: 200m, memory: 256Mi}, limits: {cpu: "2", memory: 2Gi}}
  steady: {requests: {cpu: 300m, memory: 256Mi}, limits: {cpu: 600m, memory: 512Mi}}
  compute-heavy: {requests: {cpu: "1", memory: 512Mi}, limits: {cpu: "2", memory: 1Gi}}
  memory-heavy: {requests: {cpu: 250m, memory: 1Gi}, limits: {cpu: 500m, memory: 2Gi}}
probes:
  fast: {initialDelaySeconds: 5, periodSeconds: 10, failureThreshold: 2, timeoutSeconds: 5}
  standard: {initialDelaySeconds: 15, periodSeconds: 20, failureThreshold: 3, timeoutSeconds: 10}
  patient: {initialDelaySeconds: 30, periodSeconds: 30, failureThreshold: 5, timeoutSeconds: 10}
  slow-start: {initialDelaySeconds: 0, periodSeconds: 10, failureThreshold: 30, timeoutSeconds: 10}
securityContext:
  baseline: {allowPrivilegeEscalation: false, capabilities: {drop: [NET_RAW]}}
  restricted: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true}
  hardened: {<<: *restricted, readOnlyRootFilesystem: true}
podSecurity:
  baseline: {runAsNonRoot: false}
  restricted: {runAsNonRoot: true, runAsUser: 1000}
  hardened: {runAsNonRoot: true, runAsUser: 65534, runAsGroup: 65534, fsGroup: 65534}
