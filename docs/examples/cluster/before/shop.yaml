apiVersion: example.com/v1
kind: Database
metadata:
  name: orders
  labels: {team: shop}
spec:
  engine: postgres
  storageGB: 50
