import re

from api_types import Resource
from api_types._internal import kind_info


def kebab(text: str) -> str:
    return "-".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", text)).lower()


def rule_name(kind: type[Resource], suffix: str, path: str = "") -> str:
    """`queue-quota`, or with a path, `queue-max-length-immutable`."""
    kind_info(kind)
    return "-".join(filter(None, (kind.kind.lower(), kebab(path.removeprefix("spec.")), suffix)))
