"""Documents to frozen objects and back. Each shape has a strict decoder, which reports every problem at once."""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

from api_types._codec import _hooks as hooks
from api_types._codec._check import check_for
from api_types._codec._classes import ClassDecoder, class_encoder
from api_types._codec._hooks import Decoder
from api_types._codec._problems import Mismatch, Problem, json_type_of, wrong_type
from api_types._json import ATOMS, check_limits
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
    Refusal,
    Row,
    Scalar,
    Sealed,
    Shape,
    Variants,
    fields_of,
    is_model,
    once,
    plain,
    record_of,
    shape_of,
)
from fault import Fault
from fault._wording import quote


@once
def decoder_for(shape: Shape, strict: bool) -> Decoder:
    """Unless `strict`, the value is a stored one: no time is spent on hints, and no model's validator changes it."""
    match shape:
        case Scalar():
            return hooks.SCALARS[shape.cls]
        case Constrained():
            return decoder_for(shape.inner, strict)
        case Nullable():
            inner = decoder_for(shape.inner, strict)
            return lambda value: None if value is None else inner(value)
        case Choice():
            return functools.partial(hooks.choice, shape)
        case Items():
            return functools.partial(hooks.items, shape.container, itertools.repeat(decoder_for(shape.item, strict)))
        case Row():
            return functools.partial(hooks.row, [decoder_for(item, strict) for item in shape.items])
        case Map():
            return functools.partial(hooks.mapping, decoder_for(shape.key, strict), decoder_for(shape.value, strict))
        case Described():
            return shape.decode
        case Model():
            from api_types._codec._pydantic import decode_model

            return functools.partial(decode_model, shape, strict, _decode_in_model, encode_stored)
        case Record():
            return ClassDecoder(shape, lambda inner: decoder_for(inner, strict), encode, strict).decode
        case Variants():
            return functools.partial(_variant, shape, strict)
        case Either():
            return functools.partial(_either, shape, strict)
    return hooks.free_json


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


def _decode_in_model(cls: type, strict: bool, checked: bool, value: Any) -> Any:
    """An attrs class or a dataclass follows our rules, even inside a model."""
    try:
        decoded = decoder_for(record_of(cls), strict)(encode(value))
    except Mismatch as found:
        raise Refusal(*found.as_fault().leaves()) from None
    if checked and (check := check_for(record_of(cls))) and (faults := check(decoded)):
        raise Refusal(*faults)
    return decoded


def decodes(shape: Shape, value: Any) -> bool:
    try:
        decoder_for(shape, True)(value)
    except Mismatch:
        return False
    return True


def is_valid(shape: Shape, document: Any) -> bool:
    try:
        value = decoder_for(shape, True)(document)
    except Mismatch:
        return False
    return not (check := check_for(shape)) or not check(value)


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


def encode(value: Any, stored: bool = False) -> Any:
    """A fresh, mutable JSON value. Only the `stored` form has the fields that are at a false or empty default.

    It goes by what a value is, not by what its field promises, so that decoding the result finds any mistake in an
    object built by hand.
    """
    return value if (cls := type(value)) in ATOMS else _encoder(cls, stored)(value)


def encode_stored(value: Any) -> Any:
    return value if (cls := type(value)) in ATOMS else _encoder(cls, True)(value)


@once
def _encoder(cls: type, stored: bool) -> Callable[[Any], Any]:
    inner = encode_stored if stored else encode
    if issubclass(cls, Mapping):
        return lambda value: {key if type(key) is str else plain(key): inner(each) for key, each in value.items()}
    if issubclass(cls, (list, tuple)):
        return lambda value: [*map(inner, value)]
    if is_model(cls):
        from api_types._codec._pydantic import encode_model

        return functools.partial(encode_model, encode_stored)
    if issubclass(cls, Sealed):
        return lambda value: inner(value.__document__)
    if (fields := fields_of(cls)) is None:
        return plain
    return class_encoder(
        fields, lambda field: REQUIRED if stored and _is_worth_storing(field) else field.omitted, inner
    )


def _is_worth_storing(field: Field) -> bool:
    """A default that does not fit its own field, as in `tags: Mapping = ()`, could not be read back."""
    return field.omitted is not None and field.omitted is not REQUIRED and decodes(field.shape, encode(field.omitted))
