"""The step for each class, which cattrs takes. The hooks that it calls for the fields are ours."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import attrs
from cattrs import BaseConverter, ClassValidationError
from cattrs.gen import make_dict_structure_fn_from_attrs, make_dict_unstructure_fn_from_attrs, override

from api_types._codec._hooks import Decoder
from api_types._codec._problems import Mismatch, Problem, wrong_type
from api_types._json import EMPTY, blamed
from api_types._shape import REQUIRED, Field, Record, Shape, bare, same
from fault import Fault
from fault._wording import MOST_FAULTS, MOST_HINTS, closest, hint

_CONVERTER = BaseConverter(detailed_validation=True)


def _attribute(field: Field, default: Any, **handling: Any) -> Any:
    """The handling goes in the type: as a keyword argument, a field called `converter` would clash with cattrs' own."""
    return attrs.field(default=default, alias=field.argument, type=Annotated[Any, override(**handling)], kw_only=True)  # type: ignore[call-overload]


def _described(attributes: dict[str, Any]) -> Any:
    """A class that shows cattrs the fields of an attrs class, a dataclass or a whole document alike."""
    return attrs.make_class("Fields", attributes, init=False, repr=False, eq=False)


def class_encoder(
    fields: Mapping[str, Field], omitted: Callable[[Field], Any], encode: Callable[[Any], Any]
) -> Callable[[Any], Any]:
    """`omitted` gives the value at which a field is left out, or `REQUIRED`, which no field holds."""
    attributes, is_conditional = {}, False
    for key, field in fields.items():
        # cattrs writes the unconditional fields first, so only the leading ones may be, or the order would change.
        is_conditional |= (default := omitted(field)) is not REQUIRED
        handling = {"rename": key, "omit_if_default": is_conditional, "unstruct_hook": encode}
        attributes[field.name] = _attribute(field, default, **handling)
    cls = _described(attributes)
    return make_dict_unstructure_fn_from_attrs(attrs.fields(cls), cls, _CONVERTER, _cattrs_use_linecache=False)


class ClassDecoder:
    """Decodes the mappings of one class, and turns cattrs' errors into problems, in the order of the document."""

    def __init__(
        self, record: Record, decoder_for: Callable[[Shape], Decoder], encode: Callable[[Any], Any], strict: bool
    ) -> None:
        self._record, self._decoder_for, self._encode, self._strict = record, decoder_for, encode, strict
        self._keys = {field.name: key for key, field in record.fields.items()}
        # The fields whose value may come from a default or a converter, and so may be mutable.
        self._unfrozen = [(key, f) for key, f in record.fields.items() if f.converts or _may_change(f.default)]

    @functools.cached_property
    def _null_is_absent(self) -> set[str]:
        return {key for key, f in self._record.fields.items() if f.drops_null or (f.keeps_null and f.default is None)}

    @functools.cached_property
    def _structure(self) -> Any:
        """It is made on first use: a class may contain itself, and most runs meet few of the classes."""
        attributes = {}
        for key, field in self._record.fields.items():
            hook = _as_hook(self._decoder_for(bare(field.shape) if key in self._null_is_absent else field.shape))
            default = attrs.NOTHING if field.required else None  # cattrs leaves the real one to the constructor
            attributes[field.name] = _attribute(field, default, rename=key, struct_hook=hook)
        fields = attrs.fields(_described(attributes))
        build: Any = self._build
        return make_dict_structure_fn_from_attrs(
            fields, build, _CONVERTER, _cattrs_forbid_extra_keys=True, _cattrs_use_linecache=False
        )

    def decode(self, value: Any) -> Any:
        if not isinstance(value, dict):
            raise wrong_type(value, "object")
        if None in value.values():
            value = {key: each for key, each in value.items() if each is not None or key not in self._null_is_absent}
        try:
            return self._structure(value)
        except ClassValidationError as errors:
            failure = self._failure(value, errors)
        raise failure

    def _failure(self, value: dict[Any, Any], errors: ClassValidationError) -> Exception:
        of_fields, others = errors.group_exceptions()
        wrong: dict[str, list[Problem]] = {}
        for error, note in of_fields:
            if isinstance(error, Mismatch):
                wrong[self._keys[note.name]] = error.under(self._keys[note.name])
            elif self._keys[note.name] in value:  # it is not missing, so its hook crashed
                error.__notes__.remove(note)
                return error
        problems: list[Problem] = []
        for key in value:
            if key in self._record.fields:
                problems += wrong.get(key, ())
            elif len(problems) <= MOST_FAULTS:
                problems.append(self._unknown(str(key), value, guess=self._strict and len(problems) < MOST_HINTS))
        problems += [*self._missing(value, problems)]
        return Mismatch(*problems) if problems else others[0]  # which the constructor raised

    def _unknown(self, key: str, value: dict[Any, Any], guess: bool) -> Problem:
        if not guess:
            return Problem((key,), "unknown-field", "unknown field")
        known = self._record.fields
        absent = (each for each in known if value.get(each) is None)
        return Problem((key,), "unknown-field", f"unknown field{hint(key, known)}", closest(key, absent))

    def _missing(self, value: dict[Any, Any], problems: list[Problem]) -> Iterator[Problem]:
        """The required fields that are neither given nor misspelt."""
        misspelt = {each.meant for each in problems if len(each.path) == 1}
        for key, field in self._record.fields.items():
            if field.required and key not in value and key not in misspelt:
                yield Problem((key,), "required", "is required")

    def _build(self, /, **arguments: Any) -> Any:
        try:
            built = self._record.build(**arguments)
        except Fault as own:
            problems = [Problem(blamed(f.field) if f.field else (), f.code, f.message) for f in own.leaves()]
        except Exception as error:  # its text is dropped, because attrs' validators print the value
            message = f"was refused by a validator or converter of {self._record.cls.__name__} ({type(error).__name__})"
            problems = [Problem((), "invalid", message)]
        else:
            # Only what the class itself supplied is decoded again, or each level of nesting would double the work.
            for key, field in self._unfrozen:
                held, given = getattr(built, field.name), arguments.get(field.argument, REQUIRED)
                if held is not given:
                    stays = same(held, given) or (not self._strict and self._drifts(field, held, arguments))
                    object.__setattr__(built, field.name, given if stays else self._freeze(key, held))
            return built
        raise Mismatch(*problems)

    def _drifts(self, field: Field, held: Any, arguments: dict[str, Any]) -> bool:
        """Whether a converter changes its own output, so that each read would give another value."""
        if field.argument in arguments:
            with contextlib.suppress(Exception):
                return not same(held, getattr(self._record.build(**arguments | {field.argument: held}), field.name))
        return False

    def _freeze(self, key: str, held: Any) -> Any:
        try:
            return self._decoder_for(self._record.fields[key].shape)(self._encode(held))
        except Mismatch:
            message = f"got a value of the wrong type from a default or converter of {self._record.cls.__name__}"
        raise Mismatch(Problem((key,), "wrong-type", message))


def _as_hook(decode: Decoder) -> Callable[[Any, Any], Any]:
    return lambda value, _: decode(value)


def _may_change(default: Any) -> bool:
    is_constant = default is None or default is EMPTY or default is REQUIRED or type(default) in (str, bool, int)
    return not is_constant and default != ()
