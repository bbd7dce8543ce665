# Each is named for what becomes of it. The deletion of the last begins before the upgrade.
apiVersion: example.invalid/v1
kind: Notebook
metadata: {name: edited, namespace: default}
spec: {replicas: 1, tag: v1}
---
apiVersion: example.invalid/v1
kind: Notebook
metadata: {name: background, namespace: default}
spec: {replicas: 1, tag: v1}
---
apiVersion: example.invalid/v1
kind: Notebook
metadata: {name: foreground, namespace: default}
spec: {replicas: 1, tag: v1}
---
apiVersion: example.invalid/v1
kind: Notebook
metadata: {name: leaving, namespace: default}
spec: {replicas: 1, tag: v1}
