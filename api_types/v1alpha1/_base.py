"""What the platform kinds have in common."""

from datetime import datetime
from typing import Annotated, Literal, TypeAlias

import attrs

from api_types import Length, Pattern, Range
from api_types._internal import same

API_VERSION = "funcd.io/v1alpha1"

# Durations are in nanoseconds.
MINUTE = 60 * 10**9
HOUR = 60 * MINUTE
DAY = 24 * HOUR

AS_JSON = attrs.cmp_using(eq=same, require_same_type=False)
"""Compares a field of free JSON, in which `true` is not `1`."""

Replicas: TypeAlias = Annotated[int, Range(0, 15)]
ByteCount: TypeAlias = Annotated[int, Range(min=0)]
NonEmpty: TypeAlias = Annotated[str, Length(min=1)]
VariableName: TypeAlias = Annotated[
    str, Pattern(r"[A-Za-z_][A-Za-z0-9_]*", "a variable name: letters, digits and '_', not starting with a digit")
]


@attrs.frozen(kw_only=True)
class Auth:
    mode: Literal["authenticated", "open"] | None = None


@attrs.frozen(kw_only=True)
class Condition:
    type: NonEmpty
    status: Literal["True", "False", "Unknown"]
    reason: str | None = None
    message: str | None = None
    observed_generation: int | None = None
    last_transition_time: datetime | None = None


@attrs.frozen(kw_only=True)
class Status:
    """What a controller last observed."""

    phase: str | None = None
    observed_generation: int | None = None
    conditions: tuple[Condition, ...] = ()
