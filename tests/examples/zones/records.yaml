apiVersion: dns.example.com/v1
kind: Zone
metadata: {name: main}
spec: {domain: example.com, public: true}
---
apiVersion: dns.example.com/v1
kind: Record
metadata: {name: web}
spec:
  zone: main
  answer: {type: address, ip: 192.0.2.10}
  ttlSeconds: 600
---
apiVersion: dns.example.com/v1
kind: Record
metadata: {name: www}
spec:
  zone: main
  answer: {type: alias, record: web}
