from admission._core import Admission
from admission.rules import Unique, integrity


def gateway_admissions() -> list[Admission]:
    """Return the rules across gateway objects. `pipeline_for` adds the check of their constraints."""
    from api_types.gateway import KINDS, ApiKey

    return [*integrity(KINDS, prefix="gateway-"), Unique(ApiKey, "spec.key_hash", name="gateway-key-hash-unique")]
