"""From JSON to what the engine takes: exact built-in containers, typed as a schema says.

The engine copies all that it is given, so it is given only the parts that an expression can reach.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from typing import Any, TypeAlias

from admission._cel._errors import CannotEvaluate
from admission._cel._formats import read_bytes, read_duration, read_timestamp
from admission._cel._schemas import Schema, element, member, properties, spellings, type_name, unescaped
from admission._cel._wire import field, packed
from api_types._internal import decode_as
from fault import Invalid

Path: TypeAlias = tuple[str | None, ...]
"""A variable, then fields. None stands for every item of a list, or every value of a map."""
Reach: TypeAlias = "dict[str | None, Reach] | None"
"""The parts of a value that are needed, or None for all of it."""
Reader: TypeAlias = Callable[[Any], Any]

INVALID = 2
"""The key of the map that stands for an invalid scalar."""
_NULL = "invalid data, got null for schema with nullable=false"
_LONGS = range(-(1 << 63), 1 << 63)
_EPOCH = datetime.fromtimestamp(0, UTC)


class Failure:
    """Makes the whole variable that holds it an error to read: the engine refuses it, and quotes its repr."""

    def __init__(self, message: str) -> None:
        self._message = message

    def __repr__(self) -> str:
        return f"<<{self._message}>>"


class _Message:
    """Passes for a protobuf message: the one way to hand over a time inside a map, or text with a NUL in it."""

    DESCRIPTOR = SimpleNamespace(full_name="google.protobuf.Any")

    def __init__(self, type_name: str, content: bytes) -> None:
        self._encoded = packed(f"google.protobuf.{type_name}", content)

    def SerializePartialToString(self) -> bytes:
        return self._encoded


def untyped(value: Any) -> Any:
    if isinstance(value, str):
        return value if type(value) is str and value.isprintable() else _text(value)
    if isinstance(value, dict):
        return {_key(key): untyped(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [untyped(each) for each in value]
    if type(value) is int:
        return value if value in _LONGS else float(value) if value.bit_length() < 1024 else Failure("number too large")
    if isinstance(value, bytes | bytearray):
        return _Message("BytesValue", field(1, bytes(value)))
    if isinstance(value, datetime | timedelta):
        nanoseconds = (value - _EPOCH if isinstance(value, datetime) else value) // timedelta.resolution * 1000
        return timestamp(nanoseconds) if isinstance(value, datetime) else duration(nanoseconds)
    return value


def _text(value: str) -> Any:
    whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # as Go reads half a surrogate pair
    return _Message("StringValue", field(1, whole)) if "\0" in whole else whole


def _key(key: Any) -> Any:
    if type(key) is not str or key.isprintable():
        return key
    if "\0" in key:  # the engine would drop the rest of it
        raise CannotEvaluate("a key holds a NUL character")
    return _text(key)


def timestamp(nanoseconds: int) -> _Message:
    seconds, rest = divmod(nanoseconds, 10**9)
    return _Message("Timestamp", field(1, seconds) + field(2, rest))


def duration(nanoseconds: int) -> _Message:
    seconds, rest = (part if nanoseconds > 0 else -part for part in divmod(abs(nanoseconds), 10**9))
    return _Message("Duration", field(1, seconds) + field(2, rest))


def reach_of(needs: Iterable[tuple[Path, bool]]) -> dict[str | None, Reach]:
    """Each need is a path, and whether all that lies below it is needed too."""
    root: dict[str | None, Reach] = {}
    for path, is_whole in needs:
        at: Reach = root
        for depth, step in enumerate(path, 1):
            if at is not None:
                if is_whole and depth == len(path):
                    at[step] = None
                at = at.setdefault(step, {})
    return root


def reader(schema: Schema | None, reach: Reach, invalid: Reader = lambda message: {INVALID: message}) -> Reader:
    """A scalar that does not fit its type is marked, for `_lowering` to test where it is read by its path.

    Inside a value that is taken whole, nothing would test it, so there it is a `Failure`.
    """
    name = type_name(schema)
    if schema and schema.get("format") == "timedelta":  # as a Python model writes one, which Go would misread
        return _checked(name, (str,), lambda text: untyped(decode_as(timedelta, text)), invalid)
    if name in _SCALARS:
        return _checked(name, *_SCALARS[name], invalid)
    read = _container_reader(schema, reach, invalid)
    if name == "dyn" or reach == {}:
        return read
    classes, word = ((list, tuple), "an array") if name == "list" else ((dict,), "a map")
    mistyped = Failure(f"invalid data, expected {word} for the provided schema")
    return lambda value: read(value) if value is None or isinstance(value, classes) else mistyped


def _container_reader(schema: Schema | None, reach: Reach, invalid: Reader) -> Reader:
    name = type_name(schema)
    if reach is not None and None not in reach:
        return _some_fields(schema, reach, name == "object")
    if schema and name == "object":
        return _all_fields(schema)
    each = reach[None] if reach is not None and len(reach) == 1 else None
    if name == "dyn" and each is None:
        return untyped
    invalid = invalid if reach and len(reach) == 1 else Failure
    read = _unless_null(element(schema), reader(element(schema), each, invalid), invalid)

    def read_elements(value: Any) -> Any:
        if isinstance(value, dict):
            return {_key(key): read(item) for key, item in value.items()}
        return [read(item) for item in value] if isinstance(value, list | tuple) else untyped(value)

    return read_elements


def _unless_null(schema: Schema | None, read: Reader, invalid: Reader) -> Reader:
    if not schema or schema.get("nullable") or type_name(schema) == "dyn":
        return read
    invalid = invalid if type_name(schema) in _SCALARS else Failure
    return lambda value: invalid(_NULL) if value is None else read(value)


def _some_fields(schema: Schema | None, reach: dict[Any, Reach], is_object: bool) -> Reader:
    parts = [
        (_key(key), unescaped(key) if is_object else key, reader(member(schema, key), below))
        for key, below in reach.items()
    ]

    def read_fields(value: Any) -> Any:
        if not isinstance(value, dict):
            return [] if isinstance(value, list | tuple) else untyped(value)
        if is_object:  # where a null property counts as absent
            return {key: read(each) for key, name, read in parts if (each := value.get(name)) is not None}
        return {key: read(value[name]) for key, name, read in parts if name in value}

    return read_fields


def _all_fields(schema: Schema) -> Reader:
    declared, parts = properties(schema), dict[str, tuple[tuple[str, ...], Reader]]()

    def read_fields(value: Any) -> Any:
        if not isinstance(value, dict):
            return untyped(value)
        found = {}
        for name, each in value.items():
            if name not in declared:
                found[_key(name)] = untyped(each)  # no expression can name it, but it counts in ==
            elif each is not None:
                if name not in parts:  # on first use, as a schema may be far larger than the value
                    parts[name] = spellings(_key(name)), reader(declared[name], None, Failure)
                found.update(dict.fromkeys(parts[name][0], parts[name][1](each)))
        return found

    return read_fields


def _checked(name: str, accepted: tuple[type, ...], convert: Reader, invalid: Reader) -> Reader:
    def read(value: Any) -> Any:
        try:
            if value is None or (isinstance(value, accepted) and isinstance(value, bool) == (name == "bool")):
                return value if value is None else convert(value)
        except (ValueError, OverflowError, Invalid):
            return invalid(f"invalid data, not a valid {name}")
        return invalid(f"invalid data, expected {name}, got {_GO_TYPES.get(type(value), 'another type')}")

    return read


_GO_TYPES: dict[type, str] = {bool: "bool", int: "int64", float: "float64", str: "string"}
_SCALARS: dict[str, tuple[tuple[type, ...], Reader]] = {
    "bool": ((bool,), bool),
    "int": ((int,), untyped),
    "double": ((int, float), float),
    "string": ((str,), untyped),
    "int or string": ((int, str), untyped),
    "bytes": ((str,), lambda text: untyped(read_bytes(text))),
    "timestamp": ((str,), lambda text: timestamp(read_timestamp(text))),
    "duration": ((str,), lambda text: duration(read_duration(text))),
}
