apiVersion: v2
name: coppice
description: A gang scheduler and controllers for multi-node AI workloads
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.34.0-0"
keywords: [scheduler, gang-scheduling, gpu, topology]
