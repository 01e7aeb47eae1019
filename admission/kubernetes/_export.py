"""A kind as a CustomResourceDefinition."""

import re
from collections.abc import Callable
from typing import Any

from admission.kubernetes._export_checks import checks_of
from admission.kubernetes._export_schema import structural
from api_types import Resource
from api_types._internal import (
    DNS_LABEL,
    InputSchemaWriter,
    Path,
    Schema,
    is_valid,
    kind_info,
    shapes_at,
)
from fault._wording import quote

_AGE = {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}
_PROTECTED_GROUP = re.compile(r"(?:.*\.)?(?:k8s|kubernetes)\.io")


def crd_for(kind: type[Resource], *, on_warning: Callable[[str], object] = lambda message: None) -> dict[str, Any]:
    """Return a CRD with the kind's types and those of its constraints that Kubernetes can check.

    `on_warning` is called for each version that is left out. Underscores are removed from the plural, because
    Kubernetes refuses them. It raises ValueError if Kubernetes cannot accept the kind's group, version or name, or if
    the kind came from Kubernetes in the first place.
    """
    if kind_info(kind).follows_kubernetes:
        raise ValueError(f"{kind.kind} is defined by Kubernetes or by a CRD already, so there is nothing to export")
    info, group, plural = kind_info(kind), kind.gvk.group, plural_of(kind)
    converted = [name for name, each in info.versions.items() if each.converts]
    versions = [name.rpartition("/")[2] for name in info.served_versions if name not in converted]
    _check_names(kind, plural, versions)
    for name in converted:
        on_warning(f"the CRD of {kind.kind} leaves out {name}, which would need a conversion webhook")
    metadata: dict[str, Any] = {"name": f"{plural}.{group}"}
    if _PROTECTED_GROUP.fullmatch(group):
        metadata["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": {
            "group": group,
            "names": {
                "kind": kind.kind,
                "listKind": f"{kind.kind}List",
                "plural": plural,
                "singular": kind.kind.lower(),
            },
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "versions": [_version(kind, name) for name in versions],
        },
    }


def plural_of(kind: type[Resource]) -> str:
    """As a cluster's URLs have it. In those, `namespaces/NAME` starts a namespaced path, and so names no object."""
    plural = re.sub(r"[^a-z0-9-]", "", kind.plural.lower())
    is_unreachable = plural == "namespaces" and not (kind.namespaced or kind_info(kind).follows_kubernetes)
    return "namespaceobjects" if is_unreachable else plural


def _check_names(kind: type[Resource], plural: str, versions: list[str]) -> None:
    group, where = kind.gvk.group, f"{kind.kind} cannot be a CRD"
    if "." not in group or any(map(DNS_LABEL.check, group.split("."))) or len(f"{plural}.{group}") > 253:
        raise ValueError(f"{where}: its group {quote(group)} must be a domain with a dot, such as example.com")
    names = [("name", kind.kind.lower()), ("name", f"{kind.kind.lower()}list"), ("plural", plural)]
    for what, name in (*names, *(("version", each) for each in versions)):
        if DNS_LABEL.check(name) or name[0].isdigit():
            raise ValueError(f"{where}: its {what} {quote(name)} must start with a letter and be {DNS_LABEL.meaning}")


def _version(kind: type[Resource], name: str) -> dict[str, Any]:
    info = kind_info(kind)
    version: dict[str, Any] = {"name": name, "served": True, "storage": name == kind.gvk.version}
    if info.has_status:
        version["subresources"] = {"status": {}}
    if columns := [_column(kind, heading, info.path(path)) for heading, path in info.columns.items()]:
        version["additionalPrinterColumns"] = [*columns, _AGE]  # which the server shows only where there is no other
    return version | {"schema": {"openAPIV3Schema": _schema(kind)}}


def _column(kind: type[Resource], heading: str, path: Path) -> dict[str, str]:
    types = {each.json_type for each in shapes_at(kind_info(kind).record, path, kind.kind)}
    steps = (
        "." + re.sub(r"([^\w/-])", r"\\\1", step) if isinstance(step, str) else f"[{'*' if step < 0 else step}]"
        for step in path
    )
    plain = types.pop() if types in ({"integer"}, {"number"}, {"boolean"}) else "string"
    return {"name": heading, "type": plain, "jsonPath": "".join(steps)}


def _schema(kind: type[Resource]) -> Schema:
    info, writer = kind_info(kind), InputSchemaWriter()
    written = writer.write(info.envelope)
    parts = {key: each for key, each in written["properties"].items() if key in ("spec", "status")}
    # The server takes few other keywords at the root, and drops the status of a new object.
    root = {"type": "object", "properties": parts, "additionalProperties": False}
    schema = structural(root | {"description": written.get("description")}, writer.definitions)
    spec = schema["properties"]["spec"]
    if info.implies_spec and is_valid(info.envelope.fields["spec"].shape, {}):
        spec["default"] = {}
    elif "spec" in written["required"]:
        schema["required"] = ["spec"]
    name = {"type": "string"} | checks_of(kind.name_rule.schema("string"), {"type": "string"}).keywords
    metadata = {"type": "object", "properties": {"name": name}}
    head = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": metadata}
    return schema | {"properties": head | schema["properties"]}
