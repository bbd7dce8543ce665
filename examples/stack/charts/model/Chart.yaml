apiVersion: v2
name: model
description: A stand-in for a model whose leader and workers share a rack.
version: 1.0.0
appVersion: "1.0"
