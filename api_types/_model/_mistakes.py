"""Mistakes in the class of a kind, such as declarations that look as if they did something, and do nothing."""

import inspect
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from api_types._model._collection import Collection
from api_types._model._reference import Reference
from api_types._model._version import Version
from api_types._shape import (
    Constraint,
    Model,
    Record,
    all_shapes,
    constraints_of,
    flatten_markers,
    is_declared,
    secret,
    type_hints,
)
from fault._wording import closest

_DECLARATIONS = {Reference: "references", Collection: "collection", Constraint: "constraints", Version: "versions"}
_CONSTRAINT_LIBRARIES = ("annotated_types", "attr", "attrs", "msgspec", "pydantic", "pydantic_core", "re")
_HARMLESS = ("Doc", "DocInfo", "Unit", "Discriminator", "Tag")
_MISSPELT = {"indexes": ("index", "indices", "indexed"), "name_rule": ("name_rules",), "namespaced": ("namespace",)}
_CONSTRAINT_ATTRIBUTES = ("ge", "gt", "le", "lt", "min_length", "max_length", "pattern", "__get_pydantic_core_schema__")


def mistakes_in(kind: Any, root: Record) -> Iterator[str]:
    """Each names the offender and the fix."""
    for record in (shape for shape in all_shapes(root) if isinstance(shape, Record)):
        cls, is_kind = record.cls, record is root
        in_force = [*kind.references, *kind.versions, kind.collection, kind.name_rule, *record.constraints]
        for attribute, value in declared_attributes(cls):
            if name := _proper_name(attribute, value, in_force):
                place = "" if is_kind or name == "constraints" else f" on {kind.kind} itself"
                yield f"nothing reads {cls.__name__}.{attribute}; declare it as {name}{place}"
            is_idle = not is_kind and not isinstance(record, Model)
            if attribute == "validate" and is_idle and _is_idle_method(value) and not hasattr(cls, "check"):
                yield f"nothing calls {cls.__name__}.validate(); name it check(), and yield an error for each problem"
            for name, slips in _MISSPELT.items():
                is_unset = not any(name in vars(base) for base in kind.__mro__[:-2])
                is_slip = attribute in slips if is_kind else attribute == name
                if (
                    is_slip
                    and is_unset
                    and holds_only(value, {"indexes": str, "namespaced": bool}.get(name, Constraint))
                ):
                    yield f"nothing reads {cls.__name__}.{attribute}; declare it as {name} on {kind.kind}"
        if isinstance(record, Model):
            if any(
                attribute == "constraints" and holds_only(each, Constraint)
                for attribute, each in declared_attributes(cls)
            ):
                yield f"nothing reads {cls.__name__}.constraints; write a model validator"
            continue
        for field in record.fields.values():
            for marker in _unenforced_markers(type_hints(cls).get(field.name)):
                where = f"{getattr(marker, '__name__', type(marker).__name__)} on {cls.__name__}.{field.name}"
                yield f"nothing enforces the {where}; use Range, Length, Pattern or a Constraint of your own"


def _is_idle_method(value: Any) -> bool:
    """Whether it takes only `self`. A validator of attrs or Pydantic that is called `validate` takes more."""
    return inspect.isfunction(value) and len(inspect.signature(value).parameters) == 1


def _proper_name(attribute: str, value: Any, in_force: Sequence[object]) -> str | None:
    """The name that `value` belongs under, if it is a declaration and is not in force."""
    if isinstance(value, Constraint) and not closest(attribute, ["constraints"]):
        return None  # a lone one may be kept there for use in annotations
    items = value if isinstance(value, tuple | list | set | frozenset) else [value]
    names = (name for declaration, name in _DECLARATIONS.items() if holds_only(value, declaration))
    return next((name for name in names if any(each not in in_force for each in items)), None)


def declared_attributes(owner: object) -> Iterator[tuple[str, Any]]:
    """The public attributes that a user wrote on an object, its class and its bases."""
    classes = (owner if isinstance(owner, type) else type(owner)).__mro__
    own = (each for each in classes if each.__module__.partition(".")[0] not in ("admission", "api_types", "pydantic"))
    namespaces = [*map(vars, reversed(list(own))), {} if isinstance(owner, type) else getattr(owner, "__dict__", {})]
    attributes = {name: value for namespace in namespaces for name, value in namespace.items()}
    return ((name, value) for name, value in attributes.items() if not name.startswith("_"))


def holds_only(value: object, item: Any) -> bool:
    """Whether `value` is an `item`, or a collection of one or more."""
    if isinstance(value, tuple | list | set | frozenset):
        return bool(value) and all(isinstance(each, item) for each in value)
    return isinstance(value, item)


def _unenforced_markers(annotation: Any) -> Iterator[object]:
    annotation = getattr(annotation, "__value__", annotation)  # a type alias
    annotation = getattr(annotation, "__supertype__", annotation)  # a NewType
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is Annotated:
        markers = (each for each in flatten_markers(arguments[1:]) if constraints_of(each, arguments[0]) is None)
        yield from filter(_looks_like_a_constraint, markers)
        arguments = arguments[:1]
    for argument in arguments:
        yield from _unenforced_markers(argument)


def _looks_like_a_constraint(marker: object) -> bool:
    if type(marker).__name__ in _HARMLESS:
        return False
    if marker is secret or typing.get_origin(marker) is Annotated or holds_only(marker, Constraint | Reference):
        return True
    from_library = type(marker).__module__.partition(".")[0] in _CONSTRAINT_LIBRARIES
    return from_library or isinstance(marker, range) or any(hasattr(marker, each) for each in _CONSTRAINT_ATTRIBUTES)


def own_bases(kind: type) -> list[type]:
    """The kind and its bases, without `Resource` and what lies above it."""
    return [base for base in kind.__mro__ if not base.__module__.startswith(f"{__package__}.")]


def verify_class(kind: Any) -> None:
    """Raises TypeError for a class that cannot be a kind."""
    if not hasattr(kind, "gvk") and (hasattr(kind, "__table__") or hasattr(kind, "_meta")):
        raise TypeError(f"{kind!r} is a model of an ORM, and not a kind: give what kind_of returns for it")
    if not hasattr(kind, "gvk"):
        raise TypeError(f'{kind!r} is not a kind: subclass Resource and set api_version = "<group>/<version>"')
    if not is_declared(kind):
        raise TypeError(f"{kind.kind} must be declared with @attrs.frozen(kw_only=True)")
    if inspect.isgeneratorfunction(kind.validate) or any("__attrs_post_init__" in vars(b) for b in own_bases(kind)):
        raise TypeError(f"{kind.kind} must put its own rules in check(), not in validate() or __attrs_post_init__()")
    if not isinstance(kind.collection, Collection | None):
        raise TypeError(f"the collection of {kind.kind} must be a Collection")
    if not isinstance(kind.columns, Mapping) or not all(isinstance(each, str) for each in kind.columns.values()):
        raise TypeError(f"the columns of {kind.kind} must map each heading to a path; rename an attribute of your own")
