apiVersion: typed.example.invalid/v1
kind: Licence
metadata: {name: solver}
spec: {product: Solver, key: AAAA-BBBB-CCCC}
