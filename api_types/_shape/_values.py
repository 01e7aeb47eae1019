"""Reading decoded objects by the keys of their documents."""

import enum
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from api_types._json import EACH, EMPTY, FirstWith, Path, same_json
from api_types._shape._annotations import fields_of, record_of
from api_types._shape._formats import FORMATS, Format
from api_types._shape._once import once
from api_types._shape._quantity import Quantity
from api_types._shape._shapes import AnyOf, Field, Model, Record, Sealed, Shape, bare
from api_types._shape._walking import alternatives, shape_under


def plain(value: Any) -> Any:
    """An enum's member, a time or the like as a document holds it. Any other value is returned as it is."""
    if isinstance(value, enum.Enum):
        return value.value
    return text.write(value) if (text := _format_of(type(value))) else value


@once
def _format_of(cls: type) -> Format | None:
    return next((FORMATS[base] for base in cls.__mro__ if base in FORMATS), None)


def same(left: Any, right: Any) -> bool:
    """Whether two decoded values are the same in a document."""
    return same_json(left, right, _same_record)


def _same_record(left: Any, right: Any) -> bool:
    if isinstance(left, Sealed) and isinstance(right, Sealed):
        return same_json(left.__document__, right.__document__, _equal)
    if isinstance(left, Sealed) or isinstance(right, Sealed):
        return False
    if (fields := fields_of(type(left))) is None:
        return _equal(left, right) and (not isinstance(left, Decimal | Quantity) or str(left) == str(right))
    if type(left) is not type(right):
        return False
    for field in fields.values():
        one, other = getattr(left, field.name), getattr(right, field.name)
        if one is not other and not same_json(one, other, _same_record):
            return False
    return True


def _equal(left: Any, right: Any) -> bool:
    """`==` on an array, as a column of a table may hold, gives an array."""
    if hasattr(left, "tolist") or hasattr(right, "tolist"):
        left, right = (each.tolist() if hasattr(each, "tolist") else each for each in (left, right))
    return bool(left == right)


def fingerprint(value: Any) -> object:
    """A hashable value that is equal for those that are the same in a document."""
    if isinstance(value, enum.Enum):
        return fingerprint(value.value)
    if isinstance(value, Sealed):
        return fingerprint(value.__document__)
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
    fields: Mapping[Any, Field] | None = fields_of(type(value))
    if fields and key in fields:
        return getattr(value, fields[key].name)
    if isinstance(value, Sealed):
        value = value.__document__
    if isinstance(value, dict):
        return _by_text(value).get(key)
    if isinstance(value, (tuple, list)) and isinstance(key, FirstWith):
        return next((each for each in value if child(each, key.key) == key.value), None)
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


def find(value: Any, pattern: Path, above: Path = ()) -> list[tuple[Path, Any]]:
    """Every value that `pattern` reaches, with its own path, which starts with `above`. Nulls are skipped."""
    for depth, step in enumerate(pattern):
        if step == EACH:
            found = []
            for key, member in _members(value):
                if member is not None:
                    found += find(member, pattern[depth + 1 :], (*above, *pattern[:depth], key))
            return found
        if (value := child(value, step)) is None:
            return []
    return [(above + pattern, value)]


def _members(value: Any) -> Any:
    if isinstance(value, Sealed):
        value = value.__document__
    if isinstance(value, dict):
        return _by_text(value).items()
    return enumerate(value) if isinstance(value, (tuple, list)) else ()


def unchanged(old: Any, new: Any, path: Path) -> bool:
    """Whether both hold the same at `path`. Where the path stops making sense, all that is left must be the same."""
    for depth, key in enumerate(path, 1):
        below = child(old, key), child(new, key)
        nothing_there = below[0] is None and below[1] is None
        could_be_there = key in _fields(new) or (isinstance(new, dict | Sealed) and depth == len(path))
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
    elif type(old) is type(new) and isinstance(old, Sealed):
        shape, inside = record_of(old.__class__), differences(old.__document__, new.__document__)
        yield from dict.fromkeys(path + each[: hidden_depth(shape, each)] for each in inside)
    elif isinstance(old, dict) and isinstance(new, dict):
        old, new = _by_text(old), _by_text(new)
        for key in {**old, **new}:
            if key not in old or key not in new:
                yield (*path, key)
            elif old[key] is not new[key]:
                yield from differences(old[key], new[key], (*path, key))
    elif not same(old, new):
        yield path


def _descend(shapes: Sequence[Shape], key: str | int) -> tuple[list[Field], list[Shape]]:
    """The fields that `key` may be, and the shapes that may lie there. A root model is its one field."""
    options = [each for shape in shapes for each in alternatives(shape)]
    below = [part for option in options if (part := shape_under(option, key))]
    fields = [each.fields[str(key)] for each in options if isinstance(each, Record) and key in each.fields]
    fields += [each.extras for each in options if isinstance(each, Model) and each.extras and key not in each.fields]
    return fields + [root for part in below for root in _roots(part)], below


def _roots(shape: Shape) -> list[Field]:
    if isinstance(shape := bare(shape), AnyOf):
        return [root for option in shape.options for root in _roots(option)]
    return [shape.root, *_roots(shape.root.shape)] if isinstance(shape, Model) and shape.root else []


def hidden_depth(shape: Shape, path: Path) -> int | None:
    """How many steps of `path` lead to a field that is kept out of `repr`, if any do."""
    shapes = [shape]
    for depth, key in enumerate(path, 1):
        fields, shapes = _descend(shapes, key)
        if any(field.hidden for field in fields):
            return depth
    return None


def drop_secrets(value: Any, document: Any) -> None:
    """Remove the secret fields of `value` from its encoded `document`."""
    fields = _fields(value)
    for key, member in [(key, child(value, key)) for key in fields if key in document] or [*_members(value)][::-1]:
        model = [record_of(member.__class__)] if isinstance(member, Sealed) else []
        if _is_secret([*([fields[key]] if fields else ()), *(_roots(*model) if model else ())], document[key]):
            del document[key]
        elif model:
            _drop_declared_secrets(model, document[key])
        else:
            drop_secrets(member, document[key])


def _drop_declared_secrets(shapes: Sequence[Shape], document: Any) -> None:
    """Where a model has several options, what is secret in any of them goes."""
    for key, member in [*_members(document)][::-1]:
        fields, below = _descend(shapes, key)
        if _is_secret(fields, member):
            del document[key]
        elif below:
            _drop_declared_secrets(below, member)


def _is_secret(fields: Sequence[Field], document: Any) -> bool:
    return any(field.secret or (field.has_urls and passwords_in(document)) for field in fields)


def passwords_in(document: Any) -> list[str]:
    """Those of the URLs in it, whether they follow a user's name or are a parameter."""
    if isinstance(document, dict):
        return passwords_in([*document, *document.values()])
    if isinstance(document, list):
        return [password for each in document for password in passwords_in(each)]
    if not isinstance(document, str):
        return []
    address, _, query = document.partition("://")[2].partition("?")
    logins = address.partition("/")[0].split("@")[:-1]  # there may be one for each of several hosts
    parameters = (each.partition("=") for each in query.split("&"))
    found = [each.partition(":")[2] for each in logins] + [text for key, _, text in parameters if key == "password"]
    return [each for each in found if each]
