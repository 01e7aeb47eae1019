# A recipe box: `api` serves recipes, and calls `thumbnails` for their photos.
# kubectl creates one object at a time, and a link's target must exist, so the target comes first.
apiVersion: funcd.io/v1alpha1
kind: Function
metadata: {name: thumbnails, namespace: recipes}
spec:
  image: registry.example.com/recipes/thumbnails:1.0
  blob:
    - {alias: photos, bucket: media, prefix: photos}
---
apiVersion: funcd.io/v1alpha1
kind: Function
metadata: {name: api, namespace: recipes}
spec:
  image: registry.example.com/recipes/api:1.4
  handler: api.handle
  scaling: {minReplicas: 1, maxReplicas: 4}
  links:
    - {alias: thumbs, target: thumbnails}
  kv:
    - {alias: recipes, store: cookbook, table: recipes}
  config: [settings]
  secrets: [mail]
