apiVersion: funcd.io/v1alpha1
kind: Function
metadata: {name: cart}
spec:
  links: [{alias: prices, target: prices}]
---
apiVersion: funcd.io/v1alpha1
kind: Function
metadata: {name: prices}
spec: {}
