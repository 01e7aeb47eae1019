import re

from api_types import FieldPath, Resource


def kebab(text: str) -> str:
    return "-".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", text)).lower()


def rule_name(kind: type[Resource], suffix: str, path: str = "") -> str:
    """`queue-quota`, or with a path, `queue-max-length-immutable`."""
    FieldPath(kind, path)  # so that what is no kind is refused by name
    return "-".join(filter(None, (kind.kind.lower(), kebab(path.removeprefix("spec.")), suffix)))
