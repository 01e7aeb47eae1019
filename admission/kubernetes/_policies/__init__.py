"""ValidatingAdmissionPolicies and their bindings, as rules."""

from admission.kubernetes._policies._context import SubresourceRequest
from admission.kubernetes._policies._loading import policy_rules
