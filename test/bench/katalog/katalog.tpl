apiVersion: orkestra.orkspace.io/v1
kind: Katalog
metadata: {name: bench$N}
spec:
  crds:
    app$N:
      crdFile: crd$N.yaml
      mutation:
        rules: [{field: spec.logLevel, default: info}]
      validation:
        rules: [{field: spec.port, between: "1,65535", message: no such port}]
      operatorBox:
        onReconcile:
          deployments:
          - image: "example.invalid/app$N:{{ .spec.tag }}"
            replicas: "{{ .spec.replicas }}"
            port: "{{ .spec.port }}"
            env: [{name: NAME, value: "{{ .metadata.name }}"}]
            envFrom: {configMapRef: ["{{ .metadata.name }}-config"]}
            resources: {profile: small}
            securityContext: {profile: restricted}
            probes:
              readiness: {path: /ready, profile: standard}
          services:
          - {port: 80, targetPort: "{{ .spec.port }}"}
          configMaps:
          - data: {LOG_LEVEL: "{{ .spec.logLevel }}", PORT: "{{ .spec.port }}"}
        status:
          fields:
          - {path: address, value: "{{ serviceClusterIP .children.service }}"}
          - {path: readyReplicas, value: "{{ readyReplicas .children.deployment }}"}
          - {path: phase, value: Running}
          - {path: phase, value: Idle, when: [{field: spec.replicas, equals: 0}]}
