# Each release of the chart has a claim, which Helm waits to see bound.
apiVersion: v1
kind: PersistentVolume
metadata: {name: live}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: static, hostPath: {path: /live}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: archive}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: static, hostPath: {path: /archive}}
---
apiVersion: orkestra.azure.microsoft.com/v1alpha1
kind: ApplicationGroup
metadata: {name: stores}
spec:
  applications:
  - name: live
    dependencies: [archive]
    spec:
      chart: {url: $REPOSITORY, name: store, version: 1.0.0}
      release: {targetNamespace: stores, values: {replicas: 1, tag: v1}}
  # No edit touches this one, so it is uninstalled from the record that the last release wrote.
  - name: archive
    spec:
      chart: {url: $REPOSITORY, name: store, version: 1.0.0}
      release: {targetNamespace: stores, values: {replicas: 1, tag: v1}}
