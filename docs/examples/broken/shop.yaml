# Five mistakes, on purpose.
apiVersion: funcd.io/v1alpha1
kind: Function
metadata: {name: cart}
spec:
  replica: 2
  links:
    - {alias: prices, target: prices}
    - {alias: stock, target: stock}
---
apiVersion: funcd.io/v1alpha1
kind: Function
metadata: {name: prices}
spec:
  replicas: 40
  links:
    - {alias: cart, target: cart}
---
apiVersion: funcd.io/v1alpha1
kind: ConfigMap
metadata: {name: shop}
spec:
  data:
    PORT: 8080
