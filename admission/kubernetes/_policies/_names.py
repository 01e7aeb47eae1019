"""Constraints on the names in a policy or a binding."""

from collections.abc import Sequence
from typing import Annotated, TypeAlias

import attrs

from admission._cel import complaints
from api_types import Constraint, Pattern
from fault import Fault, Invalid


@attrs.frozen
class Named(Constraint):
    """Text in one of the formats that Kubernetes has a name for."""

    format: str

    def check(self, value: str) -> Sequence[Fault]:
        return [Invalid(each, code="wrong-format") for each in complaints(self.format, value)]


def at(field: str, faults: Sequence[Fault]) -> list[Fault]:
    return [fault.replace(field=field) for fault in faults]


Subdomain: TypeAlias = Annotated[str, Named("dns1123Subdomain")]
QualifiedName: TypeAlias = Annotated[str, Named("qualifiedName")]
LabelValue: TypeAlias = Annotated[str, Named("labelValue")]
ObjectName: TypeAlias = Annotated[str, Pattern(r"(?!\.\.?\Z)[^/%]*", "a name with no / or %, other than . and ..")]
