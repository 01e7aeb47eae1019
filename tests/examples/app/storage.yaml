apiVersion: funcd.io/v1alpha1
kind: KVStore
metadata: {name: cookbook, namespace: recipes}
spec:
  tables:
    - {name: recipes, owner: api}
---
apiVersion: funcd.io/v1alpha1
kind: Bucket
metadata: {name: media, namespace: recipes}
spec:
  prefixes:
    - {name: photos, owner: thumbnails}
---
apiVersion: funcd.io/v1alpha1
kind: Policy
metadata: {name: owners-write, namespace: recipes}
spec:
  cedar: |
    permit (principal, action == Action::"kv::write", resource)
    when { resource has owner && resource.owner == principal };
---
apiVersion: funcd.io/v1alpha1
kind: Site
metadata: {name: web, namespace: recipes}
spec:
  image: registry.example.com/recipes/web:1.4
  prefix: web
  bucket: {name: media}
  ingress: {host: recipes.example.com, public: true}
