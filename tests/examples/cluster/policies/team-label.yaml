apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: team-label
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apps, example.com]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, databases]
  validations:
    - expression: object.metadata.?labels.team.hasValue()
      message: needs a team label
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: team-label
spec:
  policyName: team-label
  validationActions: [Deny]
