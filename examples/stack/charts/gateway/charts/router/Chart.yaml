apiVersion: v2
name: router
description: A stand-in for a router that picks an engine for each request.
version: 1.0.0
appVersion: "1.0"
