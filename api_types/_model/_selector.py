"""Label and field selectors, in the syntax of Kubernetes."""

import re
from collections.abc import Container, Mapping

from api_types._model._metadata import Metadata
from fault import BadRequest
from fault._wording import quote

_INTEGER = re.compile("[-+]?[0-9]{1,19}")
_FAR = 10**19
_REQUIREMENT = re.compile(
    r"""\s*+(?:
        !\s*+(?P<absent>[\w./-]++)
      | (?P<key>[\w./-]++) (?: \s*+(?P<sign>==|=|!=)\s*+(?P<value>[^\s,()=!]*+)
                             | \s*+(?P<comparison>[<>])\s*+(?P<bound>[0-9]{1,18}+)
                             | \s++(?P<word>in|notin)\s*+\(
                               (?P<values>\s*+[^\s,()=!]*+\s*+(?>(?:,\s*+[^\s,()=!]*+\s*+)*))\) )?
    )\s*+(?:,(?!\s*+\Z)|\Z)""",
    re.VERBOSE,
)


class _Integers:
    """The label values that are whole numbers above or below a bound."""

    def __init__(self, comparison: str, bound: int) -> None:
        self._range = range(bound + 1, _FAR) if comparison == ">" else range(-_FAR, bound)

    def __contains__(self, value: object) -> bool:
        return bool(_INTEGER.fullmatch(text := str(value))) and int(text) in self._range

    def lowest(self, spare: int) -> list[str]:
        return [*map(str, self._range[: spare + 1])]


class LabelSelector:
    """All of some requirements: `{"env": "prod"}`, or `"env=prod,tier in (a,b),!legacy"`. Raises BadRequest."""

    def __init__(self, selector: str | Mapping[str, str]) -> None:
        # Each is a key, the values that satisfy it (None for any), and whether the outcome is negated.
        self._requirements: list[tuple[str, Container[str] | None, bool]] = []
        if isinstance(selector, str):
            self._parse(selector.strip())
        else:
            self._requirements = [(key, {value}, False) for key, value in selector.items()]

    def _parse(self, text: str) -> None:
        position = 0
        while position < len(text):
            if not (match := _REQUIREMENT.match(text, position)):
                message = f"{quote(text)} is not a label selector such as env=prod,tier in (a,b),!legacy"
                raise BadRequest(message, code="invalid-selector")
            listed = match["value"] if match["sign"] else match["values"]
            values: Container[str] | None = None if listed is None else {value.strip() for value in listed.split(",")}
            if match["comparison"]:
                values = _Integers(match["comparison"], int(match["bound"]))
            negated = bool(match["absent"]) or match["sign"] == "!=" or match["word"] == "notin"
            self._requirements.append((match["absent"] or match["key"], values, negated))
            position = match.end()

    @property
    def can_match(self) -> bool:
        """False if it contradicts itself, as `env=prod,env=dev` does, or asks for a value that is no string."""
        for key in {key for key, _, _ in self._requirements}:
            own = [(values, negated) for each, values, negated in self._requirements if each == key]
            listed = [each for values, _ in own if isinstance(values, set) for each in values]
            bounds = [each for values, _ in own if isinstance(values, _Integers) for each in values.lowest(len(listed))]
            tried = [{}, *({key: each} for each in (" ", *listed, *bounds) if isinstance(each, str))]
            if not any(all(_holds(each, key, *requirement) for requirement in own) for each in tried):
                return False
        return True

    @property
    def required(self) -> list[tuple[str, list[str]]]:
        """Each label that an object must have with one of some values, and those values."""
        listed = ((key, values) for key, values, negated in self._requirements if not negated)
        return [(key, [*values]) for key, values in listed if isinstance(values, set)]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(_holds(labels, *each) for each in self._requirements)


def _holds(labels: Mapping[str, str], key: str, values: Container[str] | None, negated: bool) -> bool:
    return (key in labels and (values is None or labels[key] in values)) != negated


class Selector:
    """The objects that have some labels and some fields, as in `metadata.name=a`. Raises BadRequest."""

    def __init__(self, labels: str | Mapping[str, str] | None = None, fields: str = "") -> None:
        self.labels, self.is_empty = LabelSelector(labels or ""), not (labels or fields)
        self._fields: list[tuple[str, str, bool]] = []
        for text in filter(None, (each.strip() for each in fields.split(","))):
            if not (match := re.fullmatch(r"([^\s=!]++)\s*+(==|=|!=)\s*+([^=]*+)", text)):
                raise BadRequest(
                    f"{quote(text)} is not a field selector such as metadata.name=a", code="invalid-selector"
                )
            if match[1] not in ("metadata.name", "metadata.namespace"):
                message = f"field label not supported: {quote(match[1])}; use metadata.name or metadata.namespace"
                raise BadRequest(message, code="invalid-selector")
            self._fields.append((match[1].removeprefix("metadata."), match[3], match[2] == "!="))

    @property
    def name(self) -> str | None:
        """The one name that it allows, if there is such a name."""
        return next((value for key, value, negated in self._fields if key == "name" and not negated), None)

    def matches(self, metadata: Metadata) -> bool:
        return self.labels.matches(metadata.labels) and all(
            ((getattr(metadata, key) or "") == value) != negated for key, value, negated in self._fields
        )
