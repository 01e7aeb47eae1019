"""What a SQL store records of each kind, and what follows for a process whose classes say otherwise."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from typing import Any, cast

import attrs

from admission._storage import StoredKinds
from api_types import Reference, Resource
from api_types._internal import (
    EACH,
    Path,
    Record,
    Scalar,
    encode,
    field_paths,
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
from fault._wording import some

INDEX_FORMAT = 3
"""The store format whose terms an index holds. A kind that is recorded with another is indexed anew."""


class Declarations:
    """The store's record, as one process sees it.

    For each kind, the record has all that its indexes depend on. Whoever writes the kind must agree with it.
    """

    def __init__(self, kinds: StoredKinds, text: str) -> None:
        self.kinds, self.text, self.recorded = kinds, text, json.loads(text)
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
            for reference in (*declared.get("former", ()), *(declared["references"] if name in self.foreign else ()))
        ]
        """The references that no rule checks here: their kind or their field is unknown."""

    def why_refused(self, kind: type[Resource]) -> str | None:
        """Why only `migrate` may record this class. It may be an older one, which must not replace the current."""
        recorded, wanted = self.recorded.get(name := kind_info(kind).name), self.wanted[name]
        if recorded is None:
            return None
        if lost := [*_lost(kind, recorded, wanted)]:
            what = f"lacks or changes {some(lost, 10)}, which the store has recorded"
        elif _fingerprint(wanted) in recorded.get("earlier", ()) and not _converts(kind, recorded):
            what = "has references, indexes or indexed fields that the store has since replaced"
        else:
            return None
        return f"the class {kind.kind} {what}; start the current release or, to keep this class, run admission migrate"

    def unseen_terms(self, name: str, document: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """What a document references through the fields that its class no longer has."""
        for declared in (reference for kind, reference in self.unseen if kind == name):
            yield from ((declared["path"], term(value)) for _, value in find(document, parse(declared["path"])))
            if declared.get("item"):
                options = {key: declared[key] for key in ("item", "when", "unless_contains") if key in declared}
                reference = Reference(declared["path"], to=declared["to"], **options)
                for each in reference.mentions(cast(Resource, document)):
                    yield from () if each.item is None else [(item_path(reference), item_term(each.value, each.item))]

    def updated(self, forget: Iterable[str] = ()) -> str:
        """The record once it agrees with this process. It drops the former references of the kinds in `forget`."""
        cleared: dict[str, Any] = {name: self.wanted[name] | {"former": []} for name in forget}
        return json.dumps(self.recorded | self.wanted | cleared, sort_keys=True)

    def is_outdated_by(self, text: str) -> bool:
        """Whether this process must stop writing, now that the record is `text`."""
        now = {} if text == self.text else json.loads(text)
        changed = (name for name in now if now[name] != self.recorded.get(name))
        return any(
            name in self._own or _protection(now[name]) != _protection(self.recorded.get(name, {})) for name in changed
        )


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
    references = sorted((_reference(kind, each) for each in kind.references), key=_canonical)
    declared = {
        "format": INDEX_FORMAT,
        "namespaced": kind.namespaced,
        "references": references,
        "indexes": sorted(kind.indexes),
        "totals": [*info.summed_paths],
        "formats": sorted({*_formats(kind)}),
        "defaults": _digest([*_defaults(kind)]),
        "generated": sorted({*info.generated_paths, *(p for p in recorded.get("generated", ()) if info.has(parse(p)))}),
    }
    # A reference that the class has no place for still holds in the rows that keep it, or cannot be converted.
    known = (*recorded.get("former", ()), *recorded.get("references", ()))
    former = [each for each in known if each not in references and not _could_hold(kind, each)]
    earlier = {*recorded.get("earlier", ()), *([_fingerprint(recorded)] if "format" in recorded else ())}
    return versions | declared | {"former": former, "earlier": sorted(earlier - {_fingerprint(declared)})}


def _converts(kind: type[Resource], recorded: Mapping[str, Any]) -> bool:
    """Whether the record may spell paths as another version of the kind does. Before format 3 it mixed them."""
    is_moving = recorded.get("convertedTo") != kind.api_version or "format" not in recorded
    return is_moving and any(each.converts for each in kind_info(kind).versions.values())


def _lost(kind: type[Resource], recorded: Mapping[str, Any], wanted: Mapping[str, Any]) -> Iterator[str]:
    """What is recorded, and the class neither has nor declares to have moved."""
    info = kind_info(kind)
    versions = [*info.versions.values()] if _converts(kind, recorded) else []

    def has_moved(text: str, paths: Collection[str]) -> bool:
        path = parse(text)
        is_converted = any(each.is_computed for each in versions) and not info.has(path)
        return is_converted or any(each.current(path) in map(parse, paths) for each in versions)

    for each in recorded["references"]:
        to_same_kind = [own["path"] for own in wanted["references"] if own["to"] == each["to"]]
        if each not in wanted["references"] and not has_moved(each["path"], to_same_kind):
            yield f"the reference {each['path']}"
    for key, noun in (("indexes", "the index"), ("generated", "the generated field")):
        gone = (path for path in recorded.get(key, ()) if path not in wanted[key] and not has_moved(path, wanted[key]))
        yield from (f"{noun} {path}" for path in gone)


def _fingerprint(declared: Mapping[str, Any]) -> str:
    """By which a class that the store has left behind is known again."""
    return _digest([declared[key] for key in ("references", "indexes", "totals", "formats", "defaults")])


def _protection(declared: Mapping[str, Any]) -> list[Any]:
    """All that a process needs to know of a kind that it does not write."""
    return [*declared.get("references", ()), *declared.get("former", ())]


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


def _formats(kind: type[Resource]) -> Iterator[str]:
    """The times, quantities and the like at or below an indexed path. They are indexed by value, and text is not."""
    info = kind_info(kind)
    below = tuple(path + mark for path in kind.indexes for mark in ".[")
    for text in (*kind.indexes, *(each for each in field_paths(kind) if each.startswith(below))):
        for path in (each for each in (parse(text), (*parse(text), EACH)) if info.has(each)):
            scalars = (each for each in shapes_at(info.record, path, "") if isinstance(each, Scalar) and each.format)
            yield from (f"{text} {each.cls.__name__}" for each in scalars)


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
