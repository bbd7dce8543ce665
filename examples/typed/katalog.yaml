apiVersion: orkestra.orkspace.io/v1
kind: Katalog
metadata:
  name: licences
spec:
  crds:
    licence:
      crdFile: licence-crd.yaml
      operatorBox:
        hooks:
          function: LicenceHooks
          runHooksFirst: true # so a Licence without a seat gets no settings
          resources: [{group: coordination.k8s.io, kind: Lease}]
        onReconcile:
          configMaps:
          - data: {PRODUCT: "{{ .spec.product }}"}

    audit:
      crdFile: audit-crd.yaml
      dependsOn: [licence]
      resync: 1m
      operatorBox:
        default: false
        constructor:
          function: NewAuditor
          resources: [{group: coordination.k8s.io, kind: Lease}]
