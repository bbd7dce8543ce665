apiVersion: orkestra.azure.microsoft.com/v1alpha1
kind: ApplicationGroup
metadata:
  name: greeting
spec:
  applications:
  - name: greeting
    spec:
      chart: {url: REPOSITORY, name: greeting}
      release: {targetNamespace: default}
