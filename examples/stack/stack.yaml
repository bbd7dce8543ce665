# A serving stack from one manifest. The driver and the gateway start at once,
# and the model goes last:
#
#   driver -> monitoring -------+
#                               +-> model
#   cache -> router -> gateway -+
#
# The sandbox serves examples/stack/charts, and writes a copy of this file with
# that repository's URL to .sandbox/stack.yaml.
apiVersion: orkestra.azure.microsoft.com/v1alpha1
kind: ApplicationGroup
metadata:
  name: stack
spec:
  applications:
  - name: driver
    spec:
      chart: {url: "https://charts.example.invalid", name: driver, version: ^1.0}
      release:
        targetNamespace: gpu
        # Helm alone never upgrades a CRD.
        upgrade: {crds: CreateReplace}

  - name: monitoring
    dependencies: [driver]
    spec:
      chart: {url: "https://charts.example.invalid", name: monitoring, version: ^1.0}
      release:
        targetNamespace: monitoring

  - name: gateway
    spec:
      chart: {url: "https://charts.example.invalid", name: gateway, version: ^1.0}
      # Each subchart becomes a release of its own, and the parent goes last.
      subcharts:
      - name: cache
      - name: router
        dependencies: [cache]
      release:
        targetNamespace: gateway

  # The chart holds a GPUProfile, a kind that exists only once the driver is installed.
  - name: model
    dependencies: [driver, monitoring, gateway]
    spec:
      chart: {url: "https://charts.example.invalid", name: model, version: 1.0.0}
      release:
        targetNamespace: serving
        # The sandbox has room for 8 replicas. Change this group to 9, and the
        # upgrade times out and is rolled back.
        upgrade: {timeout: 30s}
        values:
          replicas: 1
          workers: 3
