"""The drafts of JSON Schema, as jsonschema and referencing describe them."""

import contextlib
import functools
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, validators
from referencing import Specification
from referencing.jsonschema import specification_with

_LAST = frozenset(("unevaluatedItems", "unevaluatedProperties"))


class Dialect(NamedTuple):
    library: Any
    """jsonschema's validator class, for its keywords, types and meta-schema."""
    specification: Specification[Any]

    def keywords(self, schema: dict[str, Any]) -> list[str]:
        """Those of `schema` that apply, in the order in which to apply them."""
        known = self.library.VALIDATORS
        if "$ref" in schema and "unevaluatedItems" not in known:  # before 2019, a $ref hides what is beside it
            return ["$ref"]
        return sorted(filter(known.__contains__, schema), key=_LAST.__contains__)

    def of(self, schema: Any) -> "Dialect":
        """The dialect of a schema inside one of this dialect."""
        return declared_by(schema) or self


@functools.cache
def _dialect(library: Any) -> Dialect:
    return Dialect(library, specification_with(library.META_SCHEMA["$schema"]))


DEFAULT = _dialect(Draft202012Validator)


def declared_by(schema: Any) -> Dialect | None:
    if isinstance(schema, dict) and isinstance(schema.get("$schema"), str):
        with contextlib.suppress(ValueError):  # it is no URL
            library: Any = validators.validator_for(schema, default=None)  # type: ignore[arg-type]
            return _dialect(library) if library else None
    return None
