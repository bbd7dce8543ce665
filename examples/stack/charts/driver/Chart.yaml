apiVersion: v2
name: driver
description: A stand-in for a GPU driver, with a pod on every node and the GPUProfile CRD.
version: 1.0.0
appVersion: "1.0"
