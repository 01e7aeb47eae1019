"""Documents to frozen objects: cattrs with a strict hook for each shape, reporting every problem at once."""

import functools
from typing import Any

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn, override

from api_types._codec import _scalars as scalars
from api_types._codec._scalars import Hook, Mismatch, Problem, json_type_of, mismatch, wrong_type
from api_types._codec._stand_in import stand_in
from api_types._json import EMPTY, FrozenDict, FrozenList, blamed, same
from api_types._shape import (
    Choice,
    Constrained,
    Either,
    Field,
    FreeJson,
    Items,
    Map,
    Nullable,
    Record,
    Row,
    Scalar,
    Shape,
    Variants,
    bare,
    encode,
    once,
)
from fault import Fault
from fault._wording import closest, hint, quote

_MOST_HINTS = 50  # for one mapping: guessing is slow
_converter = cattrs.BaseConverter()


@once
def hook_for(shape: Shape, strict: bool) -> Hook:
    """The decoder of `shape`, which raises Mismatch. Unless `strict`, it ignores unknown fields."""
    match shape:
        case Scalar():
            return scalars.HOOKS[shape.cls]
        case Constrained():
            return hook_for(shape.inner, strict)
        case Nullable():
            inner = hook_for(shape.inner, strict)
            return lambda value, _: None if value is None else inner(value, None)
        case Choice():
            return functools.partial(_choice, shape)
        case Items():
            return functools.partial(_items, shape, hook_for(shape.item, strict))
        case Row():
            return functools.partial(_row, shape, strict)
        case Map():
            return functools.partial(_map, shape, strict)
        case Record():
            return _RecordDecoder(shape, strict).decode
        case Variants():
            return functools.partial(_variant, shape, strict)
        case Either():
            return functools.partial(_either, shape, strict)
    return _free_json


class _Damage:
    """Collects the mismatches inside one list or mapping."""

    def __init__(self, value: Any) -> None:
        self.problems: list[Problem] = []
        self.salvage: Any = dict(value) if isinstance(value, dict) else list(value)

    def add(self, key: str | int, shape: Shape, found: Mismatch) -> None:
        self.problems += [problem._replace(path=(key, *problem.path)) for problem in found.problems]
        self.salvage[key] = stand_in(shape) if found.salvage is None else found.salvage

    def drop(self, key: Any, code: str, message: str, meant: str | None = None) -> None:
        self.problems.append(Problem((str(key),), code, message, meant))
        del self.salvage[key]

    def mismatch(self) -> Mismatch:
        return Mismatch(*self.problems, salvage=self.salvage)


def _choice(shape: Choice, value: Any, _: Any) -> Any:
    given = "string" if type(value) is str else json_type_of(value).replace("number", "integer")
    if given == shape.json_type and value in shape.members:
        return shape.members[value]
    options = ("one of " if len(shape.members) > 1 else "") + ", ".join(map(quote, shape.members))
    unquoted = isinstance(value, int | float) and abs(value) < 1e100 and str(value) in shape.members
    raise mismatch("not-an-option", f"must be {options}{'; quote it' if unquoted else ''}")


def _items(shape: Items, decode: Hook, value: Any, _: Any) -> Any:
    if not isinstance(value, (list, tuple)):
        raise wrong_type(value, "array")
    items, damage = [], None
    for index, item in enumerate(value):
        try:
            items.append(decode(item, None))
        except Mismatch as found:
            (damage := damage or _Damage(value)).add(index, shape.item, found)
    if damage:
        raise damage.mismatch()
    return shape.container(items)


def _row(shape: Row, strict: bool, value: Any, _: Any) -> Any:
    if not isinstance(value, (list, tuple)):
        raise wrong_type(value, "array")
    if len(value) != len(shape.items):
        raise mismatch("wrong-length", f"must have exactly {len(shape.items)} items")
    items, damage = [], _Damage(value)
    for index, item_shape in enumerate(shape.items):
        try:
            items.append(hook_for(item_shape, strict)(value[index], None))
        except Mismatch as found:
            damage.add(index, item_shape, found)
    if damage.problems:
        raise damage.mismatch()
    return tuple(items)


def _map(shape: Map, strict: bool, value: Any, _: Any) -> Any:
    if not isinstance(value, dict):
        raise wrong_type(value, "object")
    decode_key, decode_item = hook_for(shape.key, strict), hook_for(shape.value, strict)
    entries, damage = {}, None
    for key, item in value.items():
        try:
            decoded_key = decode_key(key, None)
        except Mismatch as found:
            (damage := damage or _Damage(value)).drop(key, "invalid-key", f"this key {found.problems[0].message}")
            continue
        try:
            entries[decoded_key] = decode_item(item, None)
        except Mismatch as found:
            (damage := damage or _Damage(value)).add(key, shape.value, found)
    if damage:
        raise damage.mismatch()
    return FrozenDict(entries)


_JSON_OBJECT, _JSON_ARRAY = Map(Scalar(str), FreeJson()), Items(FreeJson(), FrozenList)


def _free_json(value: Any, _: Any) -> Any:
    if isinstance(value, str):
        return scalars.string(value)
    if isinstance(value, dict):
        return _map(_JSON_OBJECT, True, value, None)
    if isinstance(value, (list, tuple)):
        return _items(_JSON_ARRAY, _free_json, value, None)
    if isinstance(value, (int, float)):
        return scalars.finite(value)
    if value is None:
        return None
    raise wrong_type(value, "any")


def _either(shape: Either, strict: bool, value: Any, _: Any) -> Any:
    if not (option := shape.option_for(json_type_of(value))):
        raise wrong_type(value, *shape.options)
    return hook_for(option, strict)(value, None)


def _variant(shape: Variants, strict: bool, value: Any, _: Any) -> Any:
    if not isinstance(value, dict):
        raise wrong_type(value, "object")
    if isinstance(tag := value.get(shape.tag), str) and tag in shape.by_tag:
        return hook_for(shape.by_tag[tag], strict)(value, None)
    code, need = ("required", "is required, as") if tag is None else ("not-an-option", "must be")
    message = f"{need} one of {', '.join(map(quote, shape.by_tag))}"
    raise Mismatch(Problem((shape.tag,), code, message, spoils_parent=True))


class _Given:
    """A field on its way to a converter. It keeps what the converter was given."""

    def __init__(self, decode: Hook, value: Any) -> None:
        self._decode, self._value = decode, value

    def hook(self, _: Any) -> Any:
        self.decoded = self._decode(self._value, None)
        return self.decoded


class _RecordDecoder:
    def __init__(self, record: Record, strict: bool) -> None:
        self._record, self._strict = record, strict

    @functools.cached_property
    def _structure(self) -> Hook:
        """Generated on first use: a class may contain itself, and most runs meet few of the classes."""
        overrides: dict[str, Any] = {field.name: override(omit=True) for field in attrs.fields(self._record.cls)}
        for key, field in self._record.fields.items():
            # Where null gives the same as no value, it is dropped below, and the hook need not look for it.
            hook = hook_for(bare(field.shape) if key in self._null_is_absent else field.shape, self._strict)
            overrides[field.name] = override(rename=key, struct_hook=_Given.hook if key in self._converted else hook)
        return make_dict_structure_fn(self._record.cls, _converter, _cattrs_forbid_extra_keys=self._strict, **overrides)

    @functools.cached_property
    def _null_is_absent(self) -> set[str]:
        fields = self._record.fields.items()
        return {key for key, field in fields if field.drops_null or (field.keeps_null and field.default is None)}

    @functools.cached_property
    def _converted(self) -> dict[str, Hook]:
        declared, fields = attrs.fields_dict(self._record.cls), self._record.fields
        return {key: hook_for(f.shape, self._strict) for key, f in fields.items() if declared[f.name].converter}

    @functools.cached_property
    def _unfrozen(self) -> list[tuple[str, Field]]:
        """The fields whose value may come from a default or a converter, and so may be mutable."""
        return [(key, f) for key, f in self._record.fields.items() if key in self._converted or not _is_atom(f.default)]

    def decode(self, value: Any, _: Any) -> Any:
        if not isinstance(value, dict):
            raise wrong_type(value, "object")
        if None in value.values():
            value = {key: each for key, each in value.items() if each is not None or key not in self._null_is_absent}
        converted = self._converted
        given = {key: _Given(hook, value[key]) for key, hook in converted.items() if key in value} if converted else {}
        try:
            decoded = self._structure(value | given if given else value, None)
        except cattrs.ClassValidationError as error:
            raise self._explain(value, error) from None
        # Only what the class itself supplied is decoded again, or each level of nesting would double the work.
        for key, field in self._unfrozen:
            held = getattr(decoded, field.name)
            if key in given and same(held, given[key].decoded):
                object.__setattr__(decoded, field.name, given[key].decoded)
            elif key in given or key not in value:
                object.__setattr__(decoded, field.name, self._freeze(key, field, held))
        return decoded

    def _freeze(self, key: str, field: Field, held: Any) -> Any:
        try:
            return hook_for(field.shape, self._strict)(encode(held), None)
        except Mismatch:
            message = f"got a value of the wrong type from a default or converter of {self._record.cls.__name__}"
        raise Mismatch(Problem((key,), "wrong-type", message))

    def _explain(self, value: dict[Any, Any], error: cattrs.ClassValidationError) -> Mismatch:
        fields, damage = self._record.fields, _Damage(value)
        failed = {note.name: cause for cause, note in error.group_exceptions()[0]}
        absent = [key for key in fields if key not in value]
        for key in value:
            if key in fields and isinstance(cause := failed.get(fields[key].name), Mismatch):
                damage.add(key, fields[key].shape, cause)
            elif key not in fields and self._strict and len(damage.problems) < _MOST_HINTS:
                damage.drop(key, "unknown-field", f"unknown field{hint(str(key), fields)}", closest(str(key), absent))
            elif key not in fields and self._strict:
                damage.drop(key, "unknown-field", "unknown field")
        misspelt = {problem.meant for problem in damage.problems if len(problem.path) == 1}
        for key in absent:
            if fields[key].required:
                found = Mismatch() if key in misspelt else mismatch("required", "is required")
                damage.add(key, fields[key].shape, found)
        if damage.problems:
            return damage.mismatch()
        # The class's own code raised. Only a fault's text is kept, because attrs' validators print the value.
        if isinstance(own := error.exceptions[0], Fault):
            return Mismatch(*(Problem(blamed(f.field) if f.field else (), f.code, f.message) for f in own.leaves()))
        raised = type(own).__name__
        return mismatch("invalid", f"was refused by a validator or converter of {self._record.cls.__name__} ({raised})")


def _is_atom(default: Any) -> bool:
    return (
        default is None
        or default is EMPTY
        or default is attrs.NOTHING
        or default == ()
        or type(default) in (str, bool, int)
    )
