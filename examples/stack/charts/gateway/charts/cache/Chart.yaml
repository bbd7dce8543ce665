apiVersion: v2
name: cache
description: A stand-in for the store in which the router notes which engine holds which prompt.
version: 1.0.0
appVersion: "1.0"
