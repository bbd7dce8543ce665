apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: audits.typed.example.invalid
spec:
  group: typed.example.invalid
  names: {kind: Audit, plural: audits}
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
          status:
            type: object
            properties:
              holders: {type: array, items: {type: string}}
