apiVersion: funcd.io/v1alpha1
kind: Namespace
metadata: {name: recipes}
spec:
  defaultExposure: explicit
---
apiVersion: funcd.io/v1alpha1
kind: ConfigMap
metadata: {name: settings, namespace: recipes}
spec:
  data:
    PAGE_SIZE: "20"
    UNITS: metric
---
apiVersion: funcd.io/v1alpha1
kind: Secret
metadata: {name: mail, namespace: recipes}
spec:
  data:
    MAIL_PASSWORD: ZXhhbXBsZQ==  # "example"
