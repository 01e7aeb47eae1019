apiVersion: dns.example.com/v1
kind: Zone
metadata: {name: main, namespace: acme}
spec: {domain: example.com, public: true}
---
apiVersion: dns.example.com/v1
kind: Record
metadata: {name: www, namespace: acme}
spec: {zone: main, name: www, address: 192.0.2.10}
---
apiVersion: dns.example.com/v1
kind: Record
metadata: {name: mail, namespace: acme}
spec: {zone: main, name: mail, address: 192.0.2.25, ttl: 3600}
