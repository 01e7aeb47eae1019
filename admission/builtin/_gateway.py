from admission._core.admission import Admission
from admission.rules import Unique, integrity


def gateway_admissions() -> list[Admission]:
    """The rules across the gateway kinds. Their constraints are for `Validate`, which is in `admissions()`."""
    from api_types.gateway import KINDS, ApiKey  # slow to import, and most programs have no use for them

    return [*integrity(KINDS, prefix="gateway-"), Unique(ApiKey, "spec.key_hash", name="gateway-key-hash-unique")]
