# The store starts first, then the leader, then both workers.
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata:
  name: serve
spec:
  replicas: 1
  template:
    cliqueStartupType: CliqueStartupTypeExplicit
    podCliqueScalingGroups:
    - {name: model, cliqueNames: [leader, worker]}
    cliques:
    - name: store
      spec:
        replicas: 1
        podSpec: &pod
          containers:
          - name: main
            image: coppice-workload:test
            args: ["8080"]
            readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              seccompProfile: {type: RuntimeDefault}
    - name: leader
      spec: {replicas: 1, startsAfter: [store], podSpec: *pod}
    - name: worker
      spec: {replicas: 2, startsAfter: [leader], podSpec: *pod}
