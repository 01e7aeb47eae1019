"""The metadata of an object, or of one that is embedded in another, as Kubernetes accepts it."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from admission._cel import complaints
from api_types import Metadata
from api_types._internal import Mismatch, Problem, bad_labels, decoder_for, record_of, repair
from fault._wording import quote

_IGNORED = ("managedFields", "deletionGracePeriodSeconds", "selfLink")
_COMMON = {"name", "namespace", "labels", "annotations", "uid"}
_ONLY_OURS = ("tags", "resourceGroup")
_MOST_ANNOTATIONS = 256 << 10
_DNS_NAME = "1 to {} of a-z, 0-9{}, with a letter or a digit at each end"
_QUALIFIED = "an optional prefix such as example.com/, and then at most 63 of A-Z, a-z, 0-9, '-', '_' and '.'"


def read_metadata(written: Any) -> tuple[Metadata, list[Problem]]:
    """With a stand-in for whatever is badly typed."""
    record, problems = record_of(Metadata), list[Problem]()
    if isinstance(written, dict) and written.keys() <= _COMMON and "" not in written.values():
        with contextlib.suppress(Mismatch):
            return decoder_for(record, True)(written), problems
    if isinstance(written, dict):
        problems = [Problem((key,), "unknown-field", "unknown field") for key in _ONLY_OURS if key in written]
        given = ((key, each) for key, each in written.items() if key not in _IGNORED and key not in _ONLY_OURS)
        written = {key: _without_nulls(each) for key, each in given if each != "" or key not in record.fields}
    try:
        return decoder_for(record, True)({} if written is None else written), problems
    except Mismatch as found:
        problems += found.problems
    try:
        return decoder_for(record, False)(repair(record, written, (each.path for each in problems))), problems
    except Mismatch:  # there were too many to list
        return Metadata(), problems


def _without_nulls(value: Any) -> Any:
    """To Go, a label that is null is an empty one."""
    return {key: "" if each is None else each for key, each in value.items()} if isinstance(value, dict) else value


def metadata_problems(metadata: Metadata, *, needs_dns_name: bool) -> Iterator[Problem]:
    for key, name in (("generateName", metadata.generate_name), ("name", metadata.name)):
        if not name or (key == "name" and metadata.generate_name and name.startswith(metadata.generate_name)):
            continue
        if needs_dns_name and complaints("dns1123Subdomain" if key == "name" else "dns1123SubdomainPrefix", name):
            yield Problem((key,), "wrong-format", f"""must be a DNS name: {_DNS_NAME.format(253, ", '-' and '.'")}""")
        elif "/" in name or "%" in name or (key == "name" and name in (".", "..")):
            yield Problem((key,), "wrong-format", "must not be . or .., or hold / or %")
    if metadata.namespace and complaints("dns1123Label", metadata.namespace):
        yield Problem(("namespace",), "wrong-format", f"""must be a DNS label: {_DNS_NAME.format(63, " and '-'")}""")
    if (metadata.generation or 0) < 0:
        yield Problem(("generation",), "out-of-range", "must be at least 0")
    yield from (each.under("labels") for each in label_problems(metadata.labels))
    for key in (key for key in metadata.annotations if complaints("qualifiedName", key.lower())):
        yield Problem(("annotations",), "invalid-key", f"the key {quote(key[:320])} must be {_QUALIFIED}")
    if sum(len((key + each).encode()) for key, each in metadata.annotations.items()) > _MOST_ANNOTATIONS:
        yield Problem(("annotations",), "wrong-length", f"may be at most {_MOST_ANNOTATIONS >> 10} KiB in all")
    if metadata.finalizers or metadata.owner_references:
        yield from _lifecycle_problems(metadata)


def label_problems(labels: Mapping[str, str]) -> Iterator[Problem]:
    for key, need in bad_labels(labels):
        yield Problem((), "wrong-format", f"{quote(key[:320])} is not a valid label: {need}")


def _lifecycle_problems(metadata: Metadata) -> Iterator[Problem]:
    for name in (name for name in metadata.finalizers if complaints("qualifiedName", name)):
        yield Problem(("finalizers",), "wrong-format", f"{quote(name[:320])} must be {_QUALIFIED}")
    if {"orphan", "foregroundDeletion"} <= {*metadata.finalizers}:
        yield Problem(("finalizers",), "at-most-one", "may not have both orphan and foregroundDeletion")
    for index, owner in enumerate(metadata.owner_references):
        version = owner.api_version.partition("/")[2] if "/" in owner.api_version else owner.api_version
        parts = {"apiVersion": "/" not in version and version, "kind": owner.kind, "name": owner.name, "uid": owner.uid}
        for key in (key for key, part in parts.items() if not part):
            yield Problem(("ownerReferences", index, key), "wrong-format", f"must be the {key} of the owner")
        if (owner.api_version.removeprefix("/"), owner.kind) == ("v1", "Event"):
            yield Problem(("ownerReferences", index), "invalid", "an Event cannot be an owner")
    if sum(bool(each.controller) for each in metadata.owner_references) > 1:
        yield Problem(("ownerReferences",), "at-most-one", "may have only one controller")
