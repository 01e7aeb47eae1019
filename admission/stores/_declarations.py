"""What a SQL store records of each kind, and what follows for a process whose classes say otherwise."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any, cast

import attrs

from admission._storage import StoredKinds
from api_types import Reference, Resource
from api_types._internal import (
    Path,
    Record,
    encode,
    find,
    item_path,
    item_term,
    kind_info,
    parse,
    paths_beside,
    shapes_at,
    target_name,
    term,
    version_rank,
)


class Declarations:
    """The store's record, as one process sees it.

    For each kind, the record has all that its indexes depend on. Whoever writes the kind must agree with it.
    """

    def __init__(self, kinds: StoredKinds, text: str) -> None:
        self.kinds, self.text, self.recorded = kinds, text, json.loads(text)
        """Rows as they decode under this record. Many writes reference the same few objects."""
        known = {kind_info(kind).name: kind for kind in kinds}
        self.behind = {name for name, kind in known.items() if is_behind(kind, self.recorded.get(name, {}))}
        """The kinds that have been converted to a version which this process does not know."""
        self._own = {name: kind for name, kind in known.items() if name not in self.behind}
        self.wanted = {name: _declaration(kind, self.recorded.get(name, {})) for name, kind in self._own.items()}
        self.stale = {name for name, wanted in self.wanted.items() if wanted != self.recorded.get(name)}
        """The kinds whose indexes follow other declarations."""
        self.foreign = self.recorded.keys() - self._own.keys()
        self.unseen = [
            (name, reference)
            for name, declared in sorted((self.recorded | self.wanted).items())
            for reference in declared["references"]
            if name in self.foreign or not _could_hold(self._own[name], reference)
        ]
        """The references that only other processes can check: their kind or their field is unknown here."""

    def unseen_terms(self, name: str, document: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """What the process that knows these references would index a document under."""
        for declared in (reference for kind, reference in self.unseen if kind == name):
            yield from ((declared["path"], term(value)) for _, value in find(document, parse(declared["path"])))
            if declared.get("item"):
                options = {key: declared[key] for key in ("item", "when", "unless_contains") if key in declared}
                reference = Reference(declared["path"], to=declared["to"], **options)
                for each in reference.mentions(cast(Resource, document)):
                    yield from () if each.item is None else [(item_path(reference), item_term(each.value, each.item))]

    def updated(self, forget: Iterable[str] = ()) -> str:
        """The record once it agrees with this process. It drops the unseen references of the kinds in `forget`."""
        cleared = {name: _declaration(self._own[name], self.wanted[name] | {"references": []}) for name in forget}
        return json.dumps(self.recorded | self.wanted | cleared, sort_keys=True)

    def is_outdated_by(self, text: str) -> bool:
        """Whether this process must stop writing, now that the record is `text`."""
        now = {} if text == self.text else json.loads(text)
        changed = (name for name in now if now[name] != self.recorded.get(name))
        return any(name in self._own or now[name]["references"] for name in changed)


def is_behind(kind: type[Resource], recorded: Mapping[str, Any]) -> bool:
    if (current := recorded.get("convertedTo")) in (None, kind.api_version, *kind_info(kind).versions):
        return False
    own, theirs = version_rank(kind.api_version), version_rank(str(current))
    return kind.api_version in recorded["convertedFrom"] or bool(own and theirs and own < theirs)


def _declaration(kind: type[Resource], recorded: Mapping[str, Any]) -> dict[str, Any]:
    info = kind_info(kind)
    older = {name for name, version in info.versions.items() if version.converts}
    versions = {key: recorded[key] for key in ("convertedTo", "convertedFrom") if key in recorded}
    if older:
        older |= {*recorded.get("convertedFrom", ())}
        versions = {"convertedTo": kind.api_version, "convertedFrom": sorted(older - {kind.api_version})}
    if "convertedTo" in versions:  # declaring one more version may change how rows are read, and so their index
        versions["reads"] = sorted({*recorded.get("reads", ()), *info.versions})
    # A reference on a field that this class lacks still holds: for the process that has the field, and in the rows
    # that cannot be converted.
    unseen = [each for each in recorded.get("references", ()) if not _could_hold(kind, each)]
    return versions | {
        "namespaced": kind.namespaced,
        "references": sorted((*unseen, *(_reference(kind, each) for each in kind.references)), key=_canonical),
        "indexes": sorted(kind.indexes),
        "totals": [*info.summed_paths],
        "defaults": _digest([*_defaults(kind)]),
    }


def _could_hold(kind: type[Resource], reference: Mapping[str, Any]) -> bool:
    """Whether the class still has a string where a recorded reference is."""
    info, path = kind_info(kind), parse(reference["path"])
    return info.has(path) and any(each.json_type in ("string", "any") for each in shapes_at(info.record, path, ""))


def _reference(kind: type[Resource], reference: Reference) -> dict[str, Any]:
    """Without the options at their defaults, so that a release which adds one changes no declaration."""
    options = ((field, getattr(reference, field.name)) for field in attrs.fields(Reference) if field.init)
    given = {field.name: value for field, value in options if value != field.default}
    declared: dict[str, Any] = encode(given | {"to": target_name(kind, reference)})
    return declared


def _defaults(kind: type[Resource]) -> Iterator[tuple[Path, list[str]]]:
    """What an object that lacks a field on an indexed path is found under."""
    info = kind_info(kind)
    beside = (path for each in kind.references if each.item for path in paths_beside(each))
    paths = [*map(info.path, info.indexed_paths), *beside]
    for path in sorted(paths, key=str):
        for depth, key in enumerate(path):
            holders = (each for each in shapes_at(info.record, path[:depth], "") if isinstance(each, Record))
            for field in (each.fields[str(key)] for each in holders if key in each.fields):
                once, again = ([value for _, value in find(field.make_default(), path[depth + 1 :])] for _ in range(2))
                fixed = [
                    term(a)
                    for a, b in zip(once, again, strict=False)
                    if a == b and a is not None and not isinstance(a, date)
                ]
                yield from [(path, fixed)] if fixed else ()


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def _digest(value: object) -> str:
    """A default may be secret."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:16] if value else ""
