# The schema allows this, but the webhook does not.
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata:
  name: cycle
spec:
  template:
    cliqueStartupType: CliqueStartupTypeExplicit
    cliques:
    - name: hen
      spec:
        replicas: 1
        startsAfter: [egg]
        podSpec: &pod
          containers:
          - {name: main, image: "coppice-workload:test"}
    - name: egg
      spec: {replicas: 1, startsAfter: [hen], podSpec: *pod}
