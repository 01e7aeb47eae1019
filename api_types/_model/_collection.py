"""How a kind opts in to the collection layout of resource files."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import attrs


class SugarContext(Protocol):
    """What a `Sugar`'s function can find out about its file."""

    @property
    def entry(self) -> Mapping[str, Any]:
        """The entry as the file spells it, not yet checked."""

    def uid_of(self, kind: type[Any], name: str) -> str:
        """Return the uid that files give to the `kind` with this name. Use a Reference to check that it exists."""

    def variable(self, name: str) -> str | None:
        """Return a variable's value, or None if it is unset or empty. The value is then redacted from reports."""


@attrs.frozen
class Sugar:
    """A shorthand in a collection, where the string under `key` stands for the spec's `field`.

    `convert` makes the field's value from the string, or raises Invalid. Errors about the field are reported under
    `key`. An entry may not have both.
    """

    key: str
    field: str
    convert: Callable[[str, SugarContext], Any] | None = None


def _keys(keys: str | Sequence[str]) -> tuple[str, ...]:
    return (keys,) if isinstance(keys, str) else tuple(keys)


@attrs.frozen
class Collection:
    """Lets a kind be written in files as a list of flat entries, under the key `name` or else the kind's plural.

    An entry's `identity` key, or one of several such keys, gives the object's name. Its other keys are the spec.
    """

    identity: tuple[str, ...] = attrs.field(default=("name",), converter=_keys)
    name: str | None = attrs.field(default=None, kw_only=True)
    sugar: Sequence[Sugar] = attrs.field(default=(), kw_only=True)
