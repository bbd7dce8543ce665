apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cacti.example.invalid}
spec:
  group: example.invalid
  scope: Cluster
  names: {kind: Cactus, plural: cacti}
  versions:
  - {name: v1, served: true, storage: false}
  - {name: v2, served: true, storage: true}
