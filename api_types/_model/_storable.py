"""The check that an object's stored form reads back as that object."""

from collections.abc import Iterable, Iterator
from typing import Any

from api_types._codec import Alteration, Mismatch, alterations
from api_types._json import Path, render
from api_types._model._forms import stored_form
from api_types._model._kind_info import kind_info
from api_types._model._metadata import ResourceLike
from api_types._shape import at, unchanged
from fault import Fault, Invalid
from fault._wording import MOST_FAULTS

_CHANGED_AGAIN = (
    "a validator or converter would change it on the next patch; it must leave its own output alone, "
    "so make such a change in a mutator"
)
_MASK = "*" * 10
_MASKED = "it is the mask that Pydantic shows in place of a secret; give the secret itself, as to_dict() does"


def unstorable(old: ResourceLike | None, new: ResourceLike) -> list[Fault]:
    """Why `new` must not be stored over `old`. A value that is stored already is not held against it."""
    info = kind_info(type(new))
    if not info.may_differ or (old is not None and old.spec is new.spec and old.status is new.status):
        return []
    if faults := lost_in_storing(new):
        return faults
    if old is None and new.metadata.resource_version:
        return []  # an audit checks a stored object as a create
    document = stored_form(new)
    try:
        causes = [(each.path, _CHANGED_AGAIN) for each in _altered(new, info.decode(document))]
    except Mismatch as found:
        causes = [(each.path, _CHANGED_AGAIN) for each in found.problems]
    if info.has_hidden_fields and (masks := [*_masks(document)]):
        shown = new.to_dict(secrets=False, stored=True)
        causes += [(_outermost_secret(shown, path), _MASKED) for path in masks if at(shown, path) is None]
    return _refusals((path, cause) for path, cause in causes if old is None or not unchanged(old, new, path))


def _masks(value: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _masks(item, (*path, key))
    elif value == _MASK:
        yield path


def _outermost_secret(shown: dict[str, Any], path: Path) -> Path:
    """The keys inside a secret may be secret too."""
    return next(path[:depth] for depth in range(1, len(path) + 1) if at(shown, path[:depth]) is None)


def lost_in_storing(obj: ResourceLike) -> list[Fault]:
    """The fields of `obj` that its document does not give back."""
    if not kind_info(type(obj)).may_differ:
        return []
    try:
        read = obj.from_dict(obj.to_dict(stored=True), stored=True)
    except Fault as fault:
        message = "cannot be stored, because what is written for it could not be read: {}"
        return [Invalid(message.format(each.message), code="not-storable", field=each.field) for each in fault.leaves()]
    return _refusals((each.path, _cause(each)) for each in _altered(obj, read))


def _altered(obj: ResourceLike, read: ResourceLike) -> Iterator[Alteration]:
    yield from alterations(obj.spec, read.spec, ("spec",))
    yield from alterations(obj.status, read.status, ("status",))


def _cause(altered: Alteration) -> str:
    if altered.given is altered.decoded:
        return "it would be read back as another value; a serializer, a validator or a converter changes it"
    given, decoded = ("None" if each is type(None) else each.__name__ for each in altered[1:])
    advice = "give the field a type that tells them apart in JSON, such as a union with a discriminator"
    return f"this {given} would be read back as {decoded}; {advice}"


def _refusals(causes: Iterable[tuple[Path, str]]) -> list[Fault]:
    return [
        Invalid(f"cannot be stored: {cause}", code="not-storable", field=render(path))
        for path, cause in [*dict(causes).items()][:MOST_FAULTS]
    ]
