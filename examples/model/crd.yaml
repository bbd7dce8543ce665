apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: models.example.invalid
spec:
  group: example.invalid
  names: {kind: Model, plural: models}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Replicas, type: integer, jsonPath: .spec.replicas}
    - {name: Available, type: integer, jsonPath: .status.available}
    - {name: Endpoint, type: string, jsonPath: .status.endpoint}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [weights]
            properties:
              weights: {type: string, description: Where the engine loads the model from.}
              replicas: {type: integer, minimum: 0, description: Copies of the model.}
              hosts:
                type: integer
                description: Hosts that one copy spans.
                # It is the size of the gang, which a PodCliqueSet cannot change.
                x-kubernetes-validations: [{rule: self == oldSelf, message: hosts cannot change}]
          status:
            type: object
            properties:
              phase: {type: string}
              available: {type: integer, description: Copies that can serve.}
              endpoint: {type: string}
              observedGeneration: {type: integer}
              conditions:
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
