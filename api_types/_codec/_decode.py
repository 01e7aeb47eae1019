"""Documents to frozen objects: a strict decoder for each shape, which reports every problem at once."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from api_types._codec import _scalars as scalars
from api_types._codec._check import check_for
from api_types._codec._encode import encode
from api_types._codec._generated import record_decoder
from api_types._codec._scalars import Decoder, Mismatch, Problem, json_type_of, mismatch, wrong_type
from api_types._json import EMPTY, FrozenDict, FrozenList, blamed, check_limits, merge_patch
from api_types._shape import (
    REQUIRED,
    Choice,
    Constrained,
    Described,
    Either,
    Field,
    Items,
    Map,
    Model,
    Nullable,
    Record,
    Row,
    Scalar,
    Shape,
    Variants,
    bare,
    once,
    same,
    shape_of,
)
from fault import Fault
from fault._wording import MOST_FAULTS, closest, hint, quote

_MOST_HINTS = 50  # for one mapping: guessing is slow


@once
def decoder_for(shape: Shape, strict: bool) -> Decoder:
    """Unless `strict`, the value is a stored one: no time is spent on hints, and no model's validator changes it."""
    match shape:
        case Scalar():
            return scalars.DECODERS[shape.cls]
        case Constrained():
            return decoder_for(shape.inner, strict)
        case Nullable():
            inner = decoder_for(shape.inner, strict)
            return lambda value: None if value is None else inner(value)
        case Choice():
            return functools.partial(_choice, shape)
        case Items():
            return functools.partial(_items, shape.container, itertools.repeat(decoder_for(shape.item, strict)))
        case Row():
            return functools.partial(_row, [decoder_for(item, strict) for item in shape.items])
        case Map():
            return functools.partial(_map, decoder_for(shape.key, strict), decoder_for(shape.value, strict))
        case Described():
            return shape.decode
        case Model():
            from api_types._codec._pydantic import decode_model

            return functools.partial(decode_model, shape, strict)
        case Record():
            return _RecordDecoder(shape, strict).decode
        case Variants():
            return functools.partial(_variant, shape, strict)
        case Either():
            return functools.partial(_either, shape, strict)
    return free_json


@once
def quick_decoder_for(shape: Shape, strict: bool) -> Decoder:
    """The same results from generated code, but any exception only means that `decoder_for` must be asked."""
    if type(shape) is Record:
        return cast(Decoder, _RecordDecoder(shape, strict).quick())
    if isinstance(shape, Nullable):
        inner = quick_decoder_for(shape.inner, strict)
        return lambda value: None if value is None else inner(value)
    if isinstance(shape, Constrained):
        return quick_decoder_for(shape.inner, strict)
    if type(shape) is Items:
        container, item = shape.container, quick_decoder_for(shape.item, strict)
        return lambda value: container(map(item, value)) if type(value) is list else decoder_for(shape, strict)(value)
    return decoder_for(shape, strict)


@once
def _patcher(record: Record) -> "_RecordDecoder":
    return _RecordDecoder(record, True)


def patched_value(shape: Shape, held: Any, patch: Any) -> Any:
    """`held` after a merge patch, with only the patched fields decoded again. Any exception means as above."""
    if not isinstance(patch, dict):
        return quick_decoder_for(shape, True)(patch)
    if held is not None and type(record := bare(shape)) is Record:
        return _patcher(record).patch(held, patch)
    return quick_decoder_for(shape, True)(merge_patch(encode(held), patch))


def _choice(shape: Choice, value: Any) -> Any:
    given = "string" if type(value) is str else json_type_of(value).replace("number", "integer")
    if given == shape.json_type and value in shape.members:
        return shape.members[value]
    options = ("one of " if len(shape.members) > 1 else "") + ", ".join(map(quote, shape.members))
    unquoted = isinstance(value, int | float) and abs(value) < 1e100 and str(value) in shape.members
    raise mismatch("not-an-option", f"must be {options}{'; quote it' if unquoted else ''}")


def _items(container: type, decoders: Iterable[Decoder], value: Any) -> Any:
    if not isinstance(value, (list, tuple)):
        raise wrong_type(value, "array")
    items, problems = [], []
    for index, (item, decode) in enumerate(zip(value, decoders, strict=False)):
        try:
            items.append(decode(item))
        except Mismatch as found:
            problems += found.under(index)
            if len(problems) > MOST_FAULTS:
                break
    if problems:
        raise Mismatch(*problems)
    return container(items)


def _row(decoders: Sequence[Decoder], value: Any) -> Any:
    if isinstance(value, (list, tuple)) and len(value) != len(decoders):
        raise mismatch("wrong-length", f"must have exactly {len(decoders)} items")
    return _items(tuple, decoders, value)


def _map(decode_key: Decoder, decode_item: Decoder, value: Any) -> Any:
    if not isinstance(value, dict):
        raise wrong_type(value, "object")
    entries, problems = {}, list[Problem]()
    for key, item in value.items():
        if len(problems) > MOST_FAULTS:
            break
        try:
            decoded_key = decode_key(key)
        except Mismatch as found:
            problems.append(Problem((str(key),), "invalid-key", f"this key {found.problems[0].message}"))
            continue
        try:
            entries[decoded_key] = decode_item(item)
        except Mismatch as found:
            problems += found.under(key)
    if problems:
        raise Mismatch(*problems)
    return FrozenDict(entries)


def free_json(value: Any) -> Any:
    if isinstance(value, str):
        return scalars.string(value)
    if isinstance(value, dict):
        return _map(scalars.string, free_json, value)
    if isinstance(value, (list, tuple)):
        return _items(FrozenList, itertools.repeat(free_json), value)
    if isinstance(value, (int, float)):
        return scalars.finite(value)
    if value is None:
        return None
    raise wrong_type(value, "any")


def _either(shape: Either, strict: bool, value: Any) -> Any:
    if not (option := shape.option_for(json_type_of(value))):
        raise wrong_type(value, *shape.options)
    return decoder_for(option, strict)(value)


def _variant(shape: Variants, strict: bool, value: Any) -> Any:
    if not isinstance(value, dict):
        raise wrong_type(value, "object")
    if isinstance(tag := value.get(shape.tag), str) and tag in shape.by_tag:
        return decoder_for(shape.by_tag[tag], strict)(value)
    code, need = ("required", "is required, as") if tag is None else ("not-an-option", "must be")
    message = f"{need} one of {', '.join(map(quote, shape.by_tag))}"
    raise Mismatch(Problem((shape.tag,), code, message, spoils_parent=True))


class _RecordDecoder:
    """Its tables are made on first use: a class may contain itself, and most runs meet few of the classes."""

    def __init__(self, record: Record, strict: bool) -> None:
        self._record, self._strict = record, strict
        self._required = {field.argument for field in record.fields.values() if field.required}
        # The fields whose value may come from a default or a converter, and so may be mutable.
        self._unfrozen = [
            field for field in record.fields.items() if field[1].converts or _may_change(field[1].default)
        ]

    @functools.cached_property
    def _fields(self) -> dict[str, tuple[str, Decoder, bool]]:
        return {
            key: (argument, decoder_for(shape, self._strict), null_is_absent)
            for key, (argument, shape, null_is_absent) in self._shapes().items()
        }

    def _shapes(self) -> dict[str, tuple[str, Shape, bool]]:
        """Each field with its argument, its shape, and whether null is the same as no value."""
        fields = {}
        for key, field in self._record.fields.items():
            null_is_absent = field.drops_null or (field.keeps_null and field.default is None)
            fields[key] = field.argument, bare(field.shape) if null_is_absent else field.shape, null_is_absent
        return fields

    def quick(self) -> Any:
        if self._unfrozen:
            return decoder_for(self._record, self._strict)
        return record_decoder(self._record, self._shapes(), lambda shape: quick_decoder_for(shape, self._strict))

    def patch(self, held: Any, patch: Mapping[str, Any]) -> Any:
        if self._unfrozen:
            return self.decode(merge_patch(encode(held), patch))
        arguments = dict(zip(self._arguments, self._values_of(held), strict=False))
        for key, part in patch.items():
            field = self._record.fields[key]
            if part is None:
                del arguments[field.argument]
            else:
                arguments[field.argument] = patched_value(field.shape, arguments[field.argument], part)
        return self._record.build(**arguments)

    @functools.cached_property
    def _arguments(self) -> Sequence[str]:
        return [field.argument for field in self._record.fields.values()]

    @functools.cached_property
    def _values_of(self) -> Callable[[Any], Sequence[Any]]:
        """With two more names, since attrgetter gives no tuple for one."""
        return operator.attrgetter(*(field.name for field in self._record.fields.values()), "__class__", "__class__")

    def decode(self, value: Any) -> Any:
        if not isinstance(value, dict):
            raise wrong_type(value, "object")
        fields, arguments, problems = self._fields, {}, list[Problem]()
        for key, item in value.items():
            if key in fields:
                argument, decode, null_is_absent = fields[key]
                try:
                    if item is not None or not null_is_absent:
                        arguments[argument] = decode(item)
                except Mismatch as found:
                    problems += found.under(key)
            elif len(problems) <= MOST_FAULTS:
                problems.append(self._unknown(str(key), value, guess=self._strict and len(problems) < _MOST_HINTS))
        if problems or not self._required <= arguments.keys():
            raise Mismatch(*problems, *self._missing(arguments, problems))
        decoded = self._build(arguments)
        # Only what the class itself supplied is decoded again, or each level of nesting would double the work.
        for key, field in self._unfrozen:
            held, given = getattr(decoded, field.name), arguments.get(field.argument, REQUIRED)
            if held is not given:
                object.__setattr__(decoded, field.name, given if same(held, given) else self._freeze(key, field, held))
        return decoded

    def _unknown(self, key: str, value: dict[Any, Any], guess: bool) -> Problem:
        if not guess:
            return Problem((key,), "unknown-field", "unknown field")
        absent = (each for each in self._fields if value.get(each) is None)
        return Problem((key,), "unknown-field", f"unknown field{hint(key, self._fields)}", closest(key, absent))

    def _missing(self, arguments: dict[str, Any], problems: list[Problem]) -> Iterator[Problem]:
        """The required fields that are neither given, nor wrong, nor misspelt."""
        explained = {each.path[0] for each in problems} | {each.meant for each in problems if len(each.path) == 1}
        for key, field in self._record.fields.items():
            if field.required and field.argument not in arguments and key not in explained:
                yield Problem((key,), "required", "is required")

    def _build(self, arguments: dict[str, Any]) -> Any:
        try:
            return self._record.build(**arguments)
        except Fault as own:
            problems = [Problem(blamed(f.field) if f.field else (), f.code, f.message) for f in own.leaves()]
        except Exception as error:  # its text is dropped, because attrs' validators print the value
            message = f"was refused by a validator or converter of {self._record.cls.__name__} ({type(error).__name__})"
            problems = [Problem((), "invalid", message)]
        raise Mismatch(*problems)

    def _freeze(self, key: str, field: Field, held: Any) -> Any:
        try:
            return decoder_for(field.shape, self._strict)(encode(held))
        except Mismatch:
            message = f"got a value of the wrong type from a default or converter of {self._record.cls.__name__}"
        raise Mismatch(Problem((key,), "wrong-type", message))


def _may_change(default: Any) -> bool:
    is_constant = default is None or default is EMPTY or default is REQUIRED or type(default) in (str, bool, int)
    return not is_constant and default != ()


def decodes(shape: Shape, value: Any) -> bool:
    try:
        decoder_for(shape, True)(value)
    except Mismatch:
        return False
    return True


def decode_as(annotation: Any, document: Any) -> Any:
    """Decode a value that is not a resource, and check its constraints. Raises one fault with every problem."""
    check_limits(document)
    shape = shape_of(annotation)
    try:
        value = decoder_for(shape, True)(document)
    except Mismatch as found:
        faults = [found.as_fault()]
    else:
        faults = list(check(value)) if (check := check_for(shape)) else []
    if faults:
        raise Fault.combine(faults)
    return value
