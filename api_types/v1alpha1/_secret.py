from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

import attrs

from api_types import Pattern, Resource, secret
from api_types.v1alpha1._base import API_VERSION, VariableName

Base64: TypeAlias = Annotated[
    str, Pattern(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", "base64, padded and on one line")
]


@attrs.frozen(kw_only=True)
class SecretSpec:
    type: Literal["Opaque"] = "Opaque"
    data: Mapping[VariableName, Base64] = attrs.field(factory=dict, repr=secret)


@attrs.frozen(kw_only=True)
class Secret(Resource):
    """Environment variables for functions that no message or log may show."""

    api_version = API_VERSION

    spec: SecretSpec
