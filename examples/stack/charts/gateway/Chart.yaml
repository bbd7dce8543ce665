apiVersion: v2
name: gateway
description: A stand-in for an inference gateway, with a router and its cache as subcharts.
version: 1.0.0
appVersion: "1.0"
dependencies:
- {name: cache, version: 1.0.0}
- {name: router, version: 1.0.0}
