"""What every generic rule takes: a name, its operations and a message."""

import re
from collections.abc import Collection, Iterable

from admission._core import Operation
from api_types import FieldPath, Resource

WRITES = (Operation.CREATE, Operation.UPDATE)


def kebab(text: str) -> str:
    return "-".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", text)).lower()


def rule_name(kind: type[Resource], suffix: str, *paths: str) -> str:
    """`queue-quota`, or with a path, `queue-max-length-immutable`."""
    FieldPath(kind, "")  # so that what is no kind is refused by name
    return "-".join(filter(None, (kind.kind.lower(), *(kebab(each.removeprefix("spec.")) for each in paths), suffix)))


def operations_for(
    name: str, given: Collection[Operation] | None, usual: Collection[Operation], paths: Iterable[str] = ()
) -> Collection[Operation]:
    """The `usual` ones, with writes of the status if a path lies in it, or else some of those that are `given`."""
    possible = (*usual, *([Operation.UPDATE_STATUS] if any(re.match(r"status\b", each) for each in paths) else ()))
    if given is not None and (isinstance(given, str) or not given or not set(given) <= set(possible)):
        raise ValueError(f"the operations of {name} must be a list of one or more of these: {', '.join(possible)}")
    return possible if given is None else tuple(given)


class Message:
    """A message in place of a rule's own, in which each of `figures` may stand in braces."""

    def __init__(self, name: str, template: str | None, *figures: str) -> None:
        self._template = template
        try:
            self.format("", **dict.fromkeys(figures, "0"))
        except (LookupError, AttributeError, ValueError):
            known = f"only {', '.join(f'{{{each}}}' for each in figures)}" if figures else "no figure"
            raise ValueError(f"the message of {name} may use {known}; write a brace as {{{{ or }}}}") from None

    def format(self, usual: str, **figures: object) -> str:
        return self._template.format_map({key: str(each) for key, each in figures.items()}) if self._template else usual
