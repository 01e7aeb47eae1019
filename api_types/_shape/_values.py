"""Reading decoded objects by the keys of their documents."""

import contextlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from api_types._json import EACH, Path, same
from api_types._shape._encode import encode
from api_types._shape._fields import attributes, secret


def child(value: Any, key: str | int) -> Any:
    """One step down, or None where there is nothing."""
    if field := attributes(value.__class__).get(key):
        return getattr(value, field.name)
    if isinstance(value, dict):
        return _by_text(value).get(key)
    if isinstance(value, (tuple, list)) and isinstance(key, int) and 0 <= key < len(value):
        return value[key]
    return None


def _by_text(mapping: dict[Any, Any]) -> dict[Any, Any]:
    """A map under the keys of its document: decoded, they may be enums or times."""
    return mapping if type(next(iter(mapping), "")) is str else {encode(key): each for key, each in mapping.items()}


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


def term(value: Any) -> str:
    """A value as the text under which it is indexed: a string is itself, anything else its canonical JSON."""
    if type(value) is str:
        return value
    if isinstance(value, datetime):
        with contextlib.suppress(OverflowError):  # within a day of year 1 or 9999
            value = value.astimezone(UTC)  # one instant, whatever its zone
    plain = encode(value)
    if isinstance(plain, str):
        return plain
    return json.dumps(json.loads(json.dumps(plain), parse_float=_whole), sort_keys=True, separators=(",", ":"))


def _whole(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def unchanged(old: Any, new: Any, path: Path) -> bool:
    """Whether both hold the same at `path`. Where the path stops making sense, all that is left must be the same."""
    for depth, key in enumerate(path, 1):
        below = child(old, key), child(new, key)
        nothing_there = below[0] is None and below[1] is None
        could_be_there = key in attributes(new.__class__) or (isinstance(new, dict) and depth == len(path))
        if nothing_there and not could_be_there:
            break
        old, new = below
    return same(old, new)


def differences(old: Any, new: Any, path: Path = ()) -> Iterator[Path]:
    """The paths at which two values differ. It does not look inside a field that is kept out of `repr`."""
    if old is new:
        return
    if type(old) is type(new) and (fields := attributes(old.__class__)):
        for key, field in fields.items():
            before, after = getattr(old, field.name), getattr(new, field.name)
            if before is after:
                continue
            if field.repr is True:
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
    for key, field in attributes(value.__class__).items():
        if field.repr is secret:
            document.pop(key, None)
        elif key in document:
            drop_secrets(getattr(value, field.name), document[key])
    for key, member in _members(value):
        drop_secrets(member, document[key])
