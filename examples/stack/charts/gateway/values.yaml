# The subcharts see these too, though each is a release of its own.
global:
  registry: example.invalid

replicas: 2

router:
  replicas: 2
