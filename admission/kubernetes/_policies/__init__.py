"""ValidatingAdmissionPolicies and their bindings, as admissions."""

from admission.kubernetes._policies._loading import policy_admissions
from admission.kubernetes._policies._resources import ApiResource

__all__ = ["ApiResource", "policy_admissions"]
