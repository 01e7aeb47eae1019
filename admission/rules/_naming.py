import re

from api_types import Resource
from api_types._internal import envelope_of


def kebab(text: str) -> str:
    return "-".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", text)).lower()


def rule_name(kind: type[Resource], suffix: str, path: str = "") -> str:
    """`queue-quota`, or with a path, `queue-max-length-immutable`."""
    envelope_of(kind)
    return "-".join(filter(None, (kind.kind.lower(), kebab(path.removeprefix("spec.")), suffix)))
