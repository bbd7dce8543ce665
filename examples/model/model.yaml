apiVersion: example.invalid/v1
kind: Model
metadata: {name: chat}
spec:
  weights: https://models.example.invalid/chat-405b
