apiVersion: example.com/v1
kind: Database
metadata:
  name: orders
  labels: {team: shop}
spec:
  engine: postgres
  replicas: 0
  storageGB: 20
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      containers:
        - name: cart
          image: example.com/cart:1.4
          command: [sh, -c, "exec cart --port ${PORT}"]
