apiVersion: dns.example.com/v1
kind: Zone
metadata: {name: main}
spec: {domain: example.org}
