apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpuprofiles.driver.example.invalid
spec:
  group: driver.example.invalid
  scope: Namespaced
  names: {kind: GPUProfile, plural: gpuprofiles}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: GPUProfile says how a workload's GPUs are to be set up. Nothing acts on it.
        type: object
        properties:
          spec:
            type: object
            properties:
              computeMode: {type: string, enum: [Shared, Exclusive]}
