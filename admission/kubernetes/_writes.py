"""The checks that kube-apiserver makes of a write, once it has decoded the object."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

from admission.kubernetes._definition import Definition, Served
from admission.kubernetes._schema import ABSENT, Validation, metadata_problems
from api_types import Metadata
from api_types._internal import Problem

_MOST_REPLICAS = (1 << 31) - 1


def check_write(
    definition: Definition, metadata: Metadata, new: dict[str, Any], old: dict[str, Any] | None, of_status: bool
) -> tuple[list[Problem], list[Problem]]:
    """The errors and the warnings. Both documents are in the version that is written."""
    version = definition.versions[new["apiVersion"]]
    if of_status and not version.has_status:
        return [], []
    if version.has_status:
        new = _with_right_status(version, new, old, of_status)
    before = ABSENT if old is None or definition.is_builtin else old  # only the errors of a CRD's object are ratcheted
    validation = Validation(version.node, new, before, within=("status",) * of_status)
    validation.run_rules()
    errors = [*validation.errors, *_scale_problems(version.scale, new, of_status)]
    if validation.duplicates and not (old and Validation(version.node, old).duplicates):
        errors += validation.duplicates
    if not of_status:
        found = metadata_problems(metadata, needs_dns_name=old is None and definition.has_dns_names)
        errors[:0] = (each.under("metadata") for each in found)
        errors += (each for each in definition.further_problems(new, old) if each not in errors)
    deprecation = definition.deprecation(version)
    return errors, [*([Problem((), "warning", deprecation)] if deprecation else ()), *validation.warnings]


def _with_right_status(
    version: Served, new: dict[str, Any], old: dict[str, Any] | None, of_status: bool
) -> dict[str, Any]:
    """A write of the status changes nothing else, and no other write changes the status."""
    status_from, rest_from = (new, old or new) if of_status else (old or {}, new)
    document = {key: each for key, each in rest_from.items() if key != "status"}
    if "status" in status_from:
        document["status"] = status_from["status"]
    elif of_status:
        document |= version.default_status
    return document


def _scale_problems(scale: Mapping[str, str], document: dict[str, Any], of_status: bool) -> Iterator[Problem]:
    for key, text in scale.items():
        path = tuple(text.removeprefix(".").split("."))
        value: Any = functools.reduce(_step, path, document)
        if value is ABSENT or not text or (of_status and key == "specReplicasPath"):
            continue
        if key == "labelSelectorPath" and not isinstance(value, str):
            yield Problem(path, "wrong-type", "must be a string, as the label selector of the scale subresource")
        elif key != "labelSelectorPath" and not (type(value) is int and 0 <= value <= _MOST_REPLICAS):
            yield Problem(
                path, "out-of-range", f"must be an integer from 0 to {_MOST_REPLICAS}, as a count of replicas"
            )


def _step(value: Any, key: str) -> Any:
    """A value that is in the way, being no mapping, gives what is neither a count nor a selector."""
    if isinstance(value, dict):
        return value.get(key, ABSENT)
    return ABSENT if value is None or value is ABSENT else []
