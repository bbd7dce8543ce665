# A base gang and a scaled one, with a start order, an autoscaler and constraints.
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: serving, namespace: default}
spec:
  replicas: 1
  template:
    topologyConstraint: {packDomain: block}
    cliqueStartupType: CliqueStartupTypeExplicit
    podCliqueScalingGroups:
    - {name: engine, cliqueNames: [leader, worker], replicas: 2, minAvailable: 1, topologyConstraint: {packDomain: rack}}
    cliques:
    - name: router
      spec:
        replicas: 1
        autoScalingConfig: {minReplicas: 1, maxReplicas: 3}
        podSpec:
          containers: [{name: main, image: "example.invalid/router:v1"}]
    - name: leader
      spec:
        replicas: 1
        podSpec: &engine
          containers: [{name: main, image: "example.invalid/engine:v1", resources: {limits: {nvidia.com/gpu: 1}}}]
    - name: worker
      spec: {replicas: 1, startsAfter: [leader], podSpec: *engine}
---
# The upgrade finds replica 0 updated, and replica 1 halfway.
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: rolling, namespace: default}
spec:
  replicas: 2
  template:
    podCliqueScalingGroups:
    - {name: engine, cliqueNames: [worker], replicas: 2, minAvailable: 1}
    cliques:
    - name: router
      spec:
        replicas: 2
        minAvailable: 1
        podSpec: &pod
          containers: [{name: main, image: "example.invalid/engine:v1"}]
    - name: worker
      spec: {replicas: 1, podSpec: *pod}
---
# One of its pods has finished by the time of the upgrade.
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: batch, namespace: default}
spec:
  replicas: 1
  template:
    cliques:
    - name: task
      spec:
        replicas: 2
        podSpec:
          restartPolicy: Never
          containers: [{name: main, image: "example.invalid/task:v1"}]
