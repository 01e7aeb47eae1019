import hashlib
import re
from datetime import datetime

import attrs

from api_types import Collection, Sugar, SugarContext, secret
from api_types.gateway._base import GatewayResource, NullableFields, RateLimit, Text
from api_types.gateway._model import model_reference
from fault import Invalid


def _hash_of_variable(name: str, file: SugarContext) -> str:
    # What does not look like a variable's name may be the key itself.
    variable = f'the variable "{name}"' if re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) else "the variable that this names"
    if (key := file.variable(name)) is None:
        raise Invalid(f"{variable} is unset or empty; give the name of one that holds the key", code="unset-variable")
    if "${" in key:
        raise Invalid(f"{variable} holds an unexpanded ${{...}}, not a key", code="invalid-variable")
    return hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()


@attrs.frozen(kw_only=True)
class KeyRateLimit(NullableFields, RateLimit):
    pass


@attrs.frozen(kw_only=True)
class ApiKeySpec(NullableFields):
    key_hash: Text = attrs.field(repr=secret)
    allowed_models: tuple[str, ...]
    allowed_tools: tuple[str, ...] | None = None
    allowed_agents: tuple[str, ...] | None = None
    disabled: bool = False
    expires_at: datetime | None = None
    rate_limit: KeyRateLimit | None = None
    team_id: Text | None = None
    user_id: Text | None = None
    user_name: str | None = None


@attrs.frozen(kw_only=True)
class ApiKey(GatewayResource):
    """A caller's key, kept as its SHA-256 hash, and what it may use."""

    plural = "api_keys"
    collection = Collection("display_name", sugar=[Sugar("key_env", "key_hash", _hash_of_variable)])
    references = (model_reference("spec.allowed_models[]"),)
    indexes = ("spec.key_hash",)

    spec: ApiKeySpec
