# It is deleted with --cascade=orphan, and created again.
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: orphaned, namespace: default}
spec:
  replicas: 1
  template:
    podCliqueScalingGroups:
    - {name: engine, cliqueNames: [worker], replicas: 2, minAvailable: 1}
    cliques:
    - name: router
      spec:
        replicas: 1
        podSpec: &pod
          containers: [{name: main, image: "example.invalid/engine:v1"}]
    - name: worker
      spec: {replicas: 1, podSpec: *pod}
