"""What kube-apiserver refuses in a CustomResourceDefinition. The estimated cost of its rules is not worked out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from admission._cel import complaints
from admission.kubernetes._definition._grammar import DEFINITION
from admission.kubernetes._definition._structure import structure_problems
from admission.kubernetes._schema import Node, Pruning, Validation, metadata_problems, read_metadata
from api_types._internal import EMPTY, Path, Problem, at, check_limits, parse, same_json

_APPROVAL = "api-approved.kubernetes.io"
_ROOT = ("schema", "openAPIV3Schema")
_NOT_BESIDE_STATUS = (
    *("allOf", "anyOf", "oneOf", "not", "enum", "default", "minProperties", "maxProperties"),
    *("x-kubernetes-embedded-resource", "x-kubernetes-map-type"),
)


def check_header(document: Mapping[str, Any]) -> tuple[Any, list[Problem]]:
    """As `check_definition`, but the schemas are left out. So it is quick however large they are."""
    if isinstance(versions := at(document, ("spec", "versions")), list):
        versions = [{**each, "schema": {_ROOT[1]: {}}} if at(each, _ROOT) else each for each in versions]
        document = {**document, "spec": {**document["spec"], "versions": versions}}
    return _check_all_but_structure(document)


def check_definition(document: Mapping[str, Any]) -> tuple[Any, list[Problem]]:
    """A frozen copy without nulls, and what is wrong with it. Raises a fault for one that is past a limit."""
    definition, problems = _check_all_but_structure(document)
    sound: list[Any] = []
    for index, version in enumerate(() if problems else definition["spec"]["versions"]):
        place, schema = ("spec", "versions", index), at(version, _ROOT)
        found = [] if any(same_json(schema, each) for each in sound) else [*structure_problems(schema, place + _ROOT)]
        sound += [] if found else [schema]
        problems += found or _subresource_problems(version, place)
    return definition, problems


def _check_all_but_structure(document: Mapping[str, Any]) -> tuple[Any, list[Problem]]:
    check_limits(document)
    pruning = Pruning()
    definition = pruning.value(DEFINITION, document)
    typing = Validation(DEFINITION, definition)
    problems = pruning.problems or [*typing.errors, *typing.duplicates]
    return definition, problems or [*_name_problems(definition), *_version_problems(definition["spec"])]


def _name_problems(definition: Any) -> Iterator[Problem]:
    metadata, spec = read_metadata(definition["metadata"])[0], definition["spec"]
    group, names = spec["group"], spec["names"]
    for each in metadata_problems(metadata, needs_dns_name=True):
        yield each.under("metadata")
    if metadata.name != f"{names['plural']}.{group}":
        yield Problem(("metadata", "name"), "invalid", "must be spec.names.plural, a dot, and spec.group")
    if "." not in group or complaints("dns1123Subdomain", group):
        yield Problem(("spec", "group"), "wrong-format", "must be a domain with at least one dot, such as example.com")
    approval = metadata.annotations.get(_APPROVAL, "")
    if re.search(r"(^|\.)(k8s|kubernetes)\.io$", group) and not re.match(
        r"unapproved|[a-zA-Z][\w+.-]*://[^/]", approval
    ):
        message = "must be a URL, or start with unapproved, in a group of k8s.io or kubernetes.io"
        yield Problem(("metadata", "annotations", _APPROVAL), "required", message)
    names = {**names, "listKind": names.get("listKind") or f"{names['kind']}List"}
    for key, given in names.items():
        listed = [((key, index), each) for index, each in enumerate(given)] if isinstance(given, list) else ()
        for path, name in listed or ([((key,), given)] if given else ()):
            yield from _label(("spec", "names", *path), name.lower() if key in ("kind", "listKind") else name)
    if names["listKind"] == names["kind"]:
        yield Problem(("spec", "names", "listKind"), "invalid", "must differ from the kind")


def _label(path: Path, name: str) -> Iterator[Problem]:
    if complaints("dns1035Label", name):
        yield Problem(path, "wrong-format", "must be a letter, and then at most 62 of a-z, 0-9 and '-'")


def _version_problems(spec: Any) -> Iterator[Problem]:
    if sum(each.get("storage", False) for each in spec["versions"]) != 1:
        yield Problem(("spec", "versions"), "exactly-one", "must have exactly one version with storage: true")
    for index, version in enumerate(spec["versions"]):
        yield from _label(("spec", "versions", index, "name"), version["name"])
        warning = version.get("deprecationWarning")
        if warning and not (version.get("deprecated") and warning.isprintable()):
            message = "must be one line of printable text, and needs deprecated: true"
            yield Problem(("spec", "versions", index, "deprecationWarning"), "invalid", message)
    conversion, place = spec.get("conversion", EMPTY), ("spec", "conversion", "webhook")
    webhook = conversion.get("webhook", EMPTY)
    if conversion.get("strategy") != "Webhook":
        yield from [Problem(place, "invalid", "needs strategy: Webhook")] if any(webhook.values()) else ()
    elif "clientConfig" not in webhook:
        yield Problem((*place, "clientConfig"), "required", "is required")
    elif {"v1", "v1beta1"}.isdisjoint(webhook.get("conversionReviewVersions", ())):
        yield Problem((*place, "conversionReviewVersions"), "required", "must include v1 or v1beta1")


def _subresource_problems(version: Any, place: Path) -> Iterator[Problem]:
    schema = at(version, _ROOT)
    if "status" in version.get("subresources", EMPTY):
        for key in (
            key for key in _NOT_BESIDE_STATUS if schema.get(key) not in (None, []) and schema[key] is not False
        ):
            yield Problem((*place, *_ROOT, key), "invalid", "cannot be at the root beside the status subresource")
    for index, each in enumerate(version.get("selectableFields", ())):
        if not _is_selectable(Node(schema), each["jsonPath"]):
            message = "must be a path such as .spec.size to a string, an integer or a boolean outside the metadata"
            yield Problem((*place, "selectableFields", index, "jsonPath"), "invalid", message)


def _is_selectable(root: Node, json_path: str) -> bool:
    if not re.fullmatch(r"(?!\.metadata(\.|$))(\.[^.\[\]]+)+", json_path):
        return False
    node: Node | None = root
    for key in parse(json_path):
        node = node and node.member(str(key))
    return node is not None and node.type in ("string", "integer", "boolean")
