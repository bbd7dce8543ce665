apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: licences.typed.example.invalid
spec:
  group: typed.example.invalid
  names: {kind: Licence, plural: licences}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [product, key]
            properties:
              product: {type: string}
              key:
                type: string
                # Otherwise the old key's seat would never be released.
                x-kubernetes-validations: [{rule: self == oldSelf, message: key cannot change}]
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
