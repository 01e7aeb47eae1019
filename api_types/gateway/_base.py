"""What the gateway kinds have in common."""

from typing import Annotated, ClassVar, TypeAlias

import attrs

from api_types import Constraint, Length, Range, Resource

Text: TypeAlias = Annotated[str, Length(min=1)]
Count: TypeAlias = Annotated[int, Range(min=0)]
Positive: TypeAlias = Annotated[int, Range(min=1)]
Fraction: TypeAlias = Annotated[float, Range(0, 1)]


class Fields:
    """Spelled in snake_case. An optional field is left out, never null."""

    __slots__ = ()
    snake_case: ClassVar[bool] = True
    nulls: ClassVar[str] = "refused"


class NullableFields(Fields):
    """As Fields, but a field that may be None may be null."""

    __slots__ = ()
    nulls = "typed"


@attrs.frozen(kw_only=True)
class GatewayResource(Resource):
    api_version = "ai-gateway.local/v1"
    namespaced = False
    name_rule: ClassVar[Constraint] = Length(min=1)


@attrs.frozen(kw_only=True)
class RateLimit(Fields):
    concurrency: Count | None = None
    rps: Count | None = None
    rpm: Count | None = None
    rph: Count | None = None
    rpd: Count | None = None
    tpm: Count | None = None
    tpd: Count | None = None
