from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

import attrs

from api_types import Pattern, Resource, secret
from api_types.v1alpha1._base import API_VERSION, VariableName

_DIGIT = "[A-Za-z0-9+/]"


class _Unwrapped(Pattern):
    """Checks a value that has lost its line breaks. The exported schema is for a document, which may have them."""

    def schema(self, json_type: str) -> dict[str, Any]:
        breaks = r"[\r\n]*"
        wrapped = self.regex.replace(_DIGIT, f"(?:{_DIGIT}{breaks})").replace("=", f"={breaks}")
        return Pattern(breaks + wrapped).schema(json_type)


Base64: TypeAlias = Annotated[
    str, _Unwrapped(f"(?:{_DIGIT}{{4}})*(?:{_DIGIT}{{2}}==|{_DIGIT}{{3}}=)?", "base64, padded and with no spaces")
]


def _unwrap(data: Mapping[str, str]) -> Mapping[str, str]:
    """The base64 command wraps its lines. Without the breaks a value has one spelling, which any decoder reads."""
    return {name: text.replace("\r", "").replace("\n", "") for name, text in data.items()}


@attrs.frozen(kw_only=True)
class SecretSpec:
    type: Literal["Opaque"] = "Opaque"
    data: Mapping[VariableName, Base64] = attrs.field(factory=dict, converter=_unwrap, repr=secret)


@attrs.frozen(kw_only=True)
class Secret(Resource):
    """Environment variables for functions that no message or log may show."""

    api_version = API_VERSION

    spec: SecretSpec
