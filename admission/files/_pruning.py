"""What pruning reaches, and telling the user what it leaves."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from admission.control_plane import ControlPlane
from admission.files._manifests import derived_uid
from admission.files._reading import Reading
from admission.files._report import Finding
from api_types import Resource
from api_types._internal import Kinds, Unreadable, key_of
from fault import Fault
from fault._wording import some

Reach: TypeAlias = list[tuple[type[Resource], str | None]]

_COUNTED, _FIRST_PAGE = 50, 500


def reach_of(reading: Reading, kinds: Kinds) -> Reach:
    namespaces: list[str | None] = [*sorted({entry.namespace for entry in reading.entries if entry.namespace})]
    return [
        (kind, namespace)
        for kind in kinds
        for namespace in (namespaces if kind.namespaced else [None] if kind in reading.collections else [])
    ]


def has_any_to_prune(plane: ControlPlane, reading: Reading, reach: Reach) -> bool:
    try:
        return any(came_from_a_file(obj) for scope in reach for obj in _absent(plane, reading, *scope))
    except Unreadable:
        return True


def came_from_a_file(obj: Resource) -> bool:
    """Any other create gives a random uid, whatever its caller sends."""
    return obj.metadata.uid == derived_uid(*key_of(obj))


def made_by_others(objects: Iterable[Resource]) -> Iterator[Finding]:
    """A warning for each kind among the objects that are within reach, and stay."""
    for kind, group in itertools.groupby(objects, lambda obj: obj.kind):
        names = some([*map(_name, group)], _COUNTED)
        message = f"pruning leaves {names}, which no file created by name; delete them yourself if they should go"
        yield Finding(severity="warning", code="not-pruned", kind=kind, message=message)


def left_behind(plane: ControlPlane, reading: Reading, kinds: Kinds, reach: Reach) -> Iterator[Finding]:
    """A warning for each kind with stored objects that the files lack and that are out of reach."""
    reached = set(reach)
    for kind in (kind for kind in kinds if (kind, None) not in reached):
        beyond = (obj for obj in _absent(plane, reading, kind, None) if (kind, obj.metadata.namespace) not in reached)
        try:
            names = [*map(_name, itertools.islice(beyond, _COUNTED))]
        except Fault as fault:  # in what is not ours to write, so it must not stop the write
            message = f"cannot tell what pruning leaves: {fault.message}"
        else:
            if not names:
                continue
            message = f"pruning leaves {some(names, complete=len(names) < _COUNTED)}, since {_reason(kind)}"
        yield Finding(severity="warning", code="not-pruned", kind=kind.kind, message=message)


def _name(obj: Resource) -> str:
    return "/".join(filter(None, key_of(obj)[1:]))


def _reason(kind: type[Resource]) -> str:
    if kind.namespaced:
        return "it reaches only the namespaces in which the files have an object"
    if kind.collection:
        key = kind.collection.name or kind.plural
        return f"the files have no {key} collection; to delete them all, write {key}: []"
    return "it never reaches a cluster-scoped kind that has no collection"


def _absent(plane: ControlPlane, reading: Reading, kind: type[Resource], namespace: str | None) -> Iterator[Resource]:
    """The stored objects that the files lack."""
    after, limit = None, _FIRST_PAGE
    while True:
        page = plane.list(kind, namespace, limit=limit, after=after)
        yield from (obj for obj in page if key_of(obj) not in reading.by_key)
        if not (after := page.next):
            return
        limit *= 2  # a store that cannot page reads everything each time
