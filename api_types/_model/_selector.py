"""Label selectors, in the syntax of Kubernetes."""

import re
from collections.abc import Mapping

from fault import BadRequest
from fault._wording import quote

_REQUIREMENT = re.compile(
    r"""\s*+(?:
        !\s*+(?P<absent>[\w./-]++)
      | (?P<key>[\w./-]++) (?: \s*+(?P<sign>==|=|!=)\s*+(?P<value>[^\s,()=!]*+)
                             | \s++(?P<word>in|notin)\s*+\((?!\s*+\))
                               (?P<values>\s*+[^\s,()=!]*+\s*+(?:,\s*+[^\s,()=!]*+\s*+)*+)\) )?
    )\s*+(?:,(?!\s*+\Z)|\Z)""",
    re.VERBOSE,
)


class LabelSelector:
    """All of some requirements: `{"env": "prod"}`, or `"env=prod,tier in (a,b),!legacy"`. Raises BadRequest."""

    def __init__(self, selector: str | Mapping[str, str]) -> None:
        # Each is a key, the values that satisfy it (None for any), and whether the outcome is negated.
        self._requirements: list[tuple[str, set[str] | None, bool]] = []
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
            values = None if listed is None else {value.strip() for value in listed.split(",")}
            negated = bool(match["absent"]) or match["sign"] == "!=" or match["word"] == "notin"
            self._requirements.append((match["absent"] or match["key"], values, negated))
            position = match.end()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(
            (key in labels and (values is None or labels[key] in values)) != negated
            for key, values, negated in self._requirements
        )
