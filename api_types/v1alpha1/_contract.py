"""A workflow's contract: JSON Schemas for its input and output."""

from collections.abc import Mapping, Sequence
from typing import Annotated, TypeAlias

import attrs

from api_types import Constraint, Json
from fault import Fault, Invalid


class _IsSchema(Constraint):
    def check(self, value: Json) -> Sequence[Fault]:
        from api_types.v1alpha1._json_schema import Schema

        try:
            Schema(value)
        except Invalid as fault:
            return [fault]
        return ()


JsonSchema: TypeAlias = Annotated[Mapping[str, Json] | bool, _IsSchema()]


@attrs.frozen(kw_only=True)
class Contract:
    dialect: str | None = None
    input: JsonSchema | None = None
    output: JsonSchema | None = None
