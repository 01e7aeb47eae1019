"""Reading decoded objects by the keys of their documents."""

import enum
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from api_types._json import EACH, EMPTY, Path, same_json
from api_types._shape._annotations import fields_of
from api_types._shape._shapes import Field


def plain(value: Any) -> Any:
    """An enum's member or a time as a document holds it. Any other value is returned as it is."""
    if isinstance(value, enum.Enum):
        return value.value
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else value


def same(left: Any, right: Any) -> bool:
    """Whether two decoded values are the same in a document."""
    return same_json(left, right, _same_record)


def _same_record(left: Any, right: Any) -> bool:
    if (fields := fields_of(type(left))) is None:
        return bool(left == right)
    if type(left) is not type(right):
        return False
    for field in fields.values():
        one, other = getattr(left, field.name), getattr(right, field.name)
        if one is not other and not same_json(one, other, _same_record):
            return False
    return True


def fingerprint(value: Any) -> object:
    """A hashable value that is equal for those that are the same in a document."""
    if isinstance(value, enum.Enum):
        return fingerprint(value.value)
    if (fields := fields_of(type(value))) is not None:
        return frozenset((key, fingerprint(getattr(value, field.name))) for key, field in fields.items())
    if isinstance(value, dict):
        return frozenset((key, fingerprint(each)) for key, each in _by_text(value).items())
    if isinstance(value, (tuple, list)):
        return tuple(map(fingerprint, value))
    return (bool, value) if isinstance(value, bool) else value


def _fields(value: object) -> Mapping[Any, Field]:
    return fields_of(type(value)) or EMPTY


def child(value: Any, key: str | int) -> Any:
    """One step down, or None where there is nothing."""
    if field := _fields(value).get(key):
        return getattr(value, field.name)
    if isinstance(value, dict):
        return _by_text(value).get(key)
    if isinstance(value, (tuple, list)) and isinstance(key, int) and 0 <= key < len(value):
        return value[key]
    return None


def _by_text(mapping: dict[Any, Any]) -> dict[Any, Any]:
    """A map under the keys of its document: decoded, they may be enums or times."""
    return mapping if type(next(iter(mapping), "")) is str else {plain(key): each for key, each in mapping.items()}


def at(value: Any, path: Path) -> Any:
    for key in path:
        value = child(value, key)
    return value


def find(root: Any, pattern: Path) -> list[tuple[Path, Any]]:
    """Every value that `pattern` reaches, with its own path. Nulls are skipped."""
    found: list[tuple[Path, Any]] = [((), root)]
    for step in pattern:
        parents, found = found, []
        for path, parent in parents:
            if step == EACH:
                found += [((*path, key), value) for key, value in _members(parent) if value is not None]
            elif (value := child(parent, step)) is not None:
                found.append(((*path, step), value))
    return found


def _members(value: Any) -> Any:
    if isinstance(value, dict):
        return _by_text(value).items()
    return enumerate(value) if isinstance(value, (tuple, list)) else ()


def unchanged(old: Any, new: Any, path: Path) -> bool:
    """Whether both hold the same at `path`. Where the path stops making sense, all that is left must be the same."""
    for depth, key in enumerate(path, 1):
        below = child(old, key), child(new, key)
        nothing_there = below[0] is None and below[1] is None
        could_be_there = key in _fields(new) or (isinstance(new, dict) and depth == len(path))
        if nothing_there and not could_be_there:
            break
        old, new = below
    return same(old, new)


def differences(old: Any, new: Any, path: Path = ()) -> Iterator[Path]:
    """The paths at which two values differ. It does not look inside a field that is kept out of `repr`."""
    if old is new:
        return
    if type(old) is type(new) and (fields := _fields(old)):
        for key, field in fields.items():
            before, after = getattr(old, field.name), getattr(new, field.name)
            if before is after:
                continue
            if not field.hidden:
                yield from differences(before, after, (*path, key))
            elif not same(before, after):
                yield (*path, key)
    elif isinstance(old, dict) and isinstance(new, dict):
        old, new = _by_text(old), _by_text(new)
        for key in {**old, **new}:
            if key in old and key in new:
                yield from differences(old[key], new[key], (*path, key))
            else:
                yield (*path, key)
    elif not same(old, new):
        yield path


def drop_secrets(value: Any, document: Any) -> None:
    """Remove the secret fields of `value` from its encoded `document`."""
    for key, field in _fields(value).items():
        if field.secret:
            document.pop(key, None)
        elif key in document:
            drop_secrets(getattr(value, field.name), document[key])
    for key, member in _members(value):
        drop_secrets(member, document[key])
