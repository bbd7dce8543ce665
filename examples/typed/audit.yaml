apiVersion: typed.example.invalid/v1
kind: Audit
metadata: {name: today}
