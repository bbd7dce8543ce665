apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: app$Ns.bench.example.invalid}
spec:
  group: bench.example.invalid
  names: {kind: App$N, plural: app$Ns}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              tag: {type: string}
              replicas: {type: integer}
              port: {type: integer}
              logLevel: {type: string}
          status:
            type: object
            properties:
              phase: {type: string}
              address: {type: string}
              readyReplicas: {type: integer}
              observedGeneration: {type: integer}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
