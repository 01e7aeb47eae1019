"""How a kind opts in to the collection layout of resource files."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import attrs

if TYPE_CHECKING:
    from api_types._model._resource import Resource


class SugarContext(Protocol):
    """What sugar may know of the file that it stands in."""

    @property
    def entry(self) -> Mapping[str, Any]:
        """The entry as the file spells it, not yet checked."""

    def uid_of(self, kind: "type[Resource]", name: str) -> str:
        """The id that files give to the `kind` of this name. That there is one is for a Reference to check."""

    def variable(self, name: str) -> str | None:
        """A variable's value, which from then on is kept out of findings. None if it is unset or empty."""


@attrs.frozen
class Sugar:
    """In a collection, the string under `key` stands for the spec's `field`. Giving both is an error.

    `convert` makes the field's value from it, or raises Invalid. Findings on the field are told under `key`.
    """

    key: str
    field: str
    convert: Callable[[str, SugarContext], Any] | None = None


def _keys(keys: str | Sequence[str]) -> tuple[str, ...]:
    return (keys,) if isinstance(keys, str) else tuple(keys)


@attrs.frozen
class Collection:
    """A kind's `collection`: a list of flat entries under the key `name`, which by default is the kind's plural.

    The `identity` key of an entry, or one of several, gives its name. The other keys are its spec.
    """

    identity: tuple[str, ...] = attrs.field(default=("name",), converter=_keys)
    name: str | None = attrs.field(default=None, kw_only=True)
    sugar: Sequence[Sugar] = attrs.field(default=(), kw_only=True)
