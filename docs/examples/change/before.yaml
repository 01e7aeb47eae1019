apiVersion: dns.example.com/v1
kind: Zone
metadata: {name: main}
spec: {domain: example.com}
---
apiVersion: dns.example.com/v1
kind: Record
metadata: {name: web}
spec:
  zone: main
  answer: {type: address, ip: 192.0.2.10}
