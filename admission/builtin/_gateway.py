from admission._core import Admission
from admission.rules import Unique, integrity


def gateway_admissions() -> list[Admission]:
    """The rules across the gateway kinds. Their constraints are for `Validate`, which is in `admissions()`."""
    from api_types.gateway import KINDS, ApiKey

    return [*integrity(KINDS, prefix="gateway-"), Unique(ApiKey, "spec.key_hash", name="gateway-key-hash-unique")]
