apiVersion: v2
name: monitoring
description: A stand-in for a collector of GPU metrics.
version: 1.0.0
appVersion: "1.0"
