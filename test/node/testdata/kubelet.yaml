apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock

# Leave the machine as it is.
protectKernelDefaults: true
cgroupsPerQOS: false
enforceNodeAllocatable: []
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/kubelet/volumeplugins
oomScoreAdj: 0

# Take the machine as it is.
failSwapOn: false
failCgroupV1: false
evictionHard: {memory.available: 1Mi}
# No image could be pulled again.
imageGCHighThresholdPercent: 100
resolvConf: ""
hairpinMode: none
# Nothing answers there, but without an address the kubelet warns of every pod.
clusterDNS: [10.96.0.10]

# Only the test's own processes and pods can reach this kubelet.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
