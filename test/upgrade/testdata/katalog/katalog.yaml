apiVersion: orkestra.orkspace.io/v1
kind: Katalog
metadata: {name: notebooks}
spec:
  crds:
    notebook:
      crdFile: crd.yaml
      operatorBox:
        onCreate:
          persistentVolumeClaims: [{storage: 1Gi}]
          secrets: [{data: {password: "{{ randomAlphanumeric 16 }}"}}]
        onReconcile:
          deployments: [{image: "example.invalid/notebook:{{ .spec.tag }}", replicas: "{{ .spec.replicas }}"}]
          services: [{port: 80}]
          configMaps: [{data: {tag: "{{ .spec.tag }}"}}]
          custom:
          - apiVersion: grove.io/v1alpha1
            kind: PodCliqueSet
            metadata: {name: "{{ .metadata.name }}"}
            spec:
              replicas: 1
              template:
                cliques:
                - name: kernel
                  spec:
                    replicas: 1
                    podSpec:
                      containers: [{name: main, image: "example.invalid/kernel:{{ .spec.tag }}"}]
        onDelete:
          ordered: true
          groups:
          - jobs: [{name: "{{ .metadata.name }}-backup", image: example.invalid/backup}]
          - deployments: [{}]
          - persistentVolumeClaims: [{}]
