apiVersion: funcd.io/v1alpha1
kind: Workflow
metadata: {name: import-recipe, namespace: recipes}
spec:
  steps:
    - name: fetch
      function: {image: "registry.example.com/recipes/fetch:1.0", retry: {maxAttempts: 3}}
    - name: resize
      function: {ref: thumbnails}
      dependsOn: [fetch]
# In a running system a controller writes this. A file may carry it, so that runs are checked against it.
status:
  contract:
    input:
      type: object
      required: [url]
      properties:
        url: {type: string}
        servings: {type: integer, minimum: 1}
---
apiVersion: funcd.io/v1alpha1
kind: WorkflowRun
metadata: {name: import-focaccia, namespace: recipes}
spec:
  workflow: import-recipe
  input: {url: "https://example.com/focaccia", servings: 8}
