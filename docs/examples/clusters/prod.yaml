apiVersion: db.example.com/v1
kind: Cluster
metadata:
  name: prod
spec:
  deletionProtection: true
  pager: storage-team
