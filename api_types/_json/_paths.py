"""Field paths as text: `spec.links[0].target`, `metadata.labels["example.com/tier"]`, `spec.links[].target`."""

import json
import re
from typing import TypeAlias

from fault._wording import quote

Path: TypeAlias = tuple[str | int, ...]

EACH = -1
"""Stands for `[]`: every item of a list or value of a map."""


class FirstWith(int):
    """Stands for the first item of a list whose `key` holds `value`. No text parses to it."""

    key: str
    value: str

    @classmethod
    def of(cls, key: str, value: str) -> "FirstWith":
        step = cls(0)
        step.key, step.value = key, value
        return step


_LONGEST_KEY = 320  # a label's may have 317 characters
_BARE = re.compile(r"[\w$-]+")
_SEGMENT = re.compile(r'(?:^|\.)(?P<key>[^.\[\]]+)|\[(?P<index>[0-9]{0,18})\]|\[(?P<quoted>"(?:[^"\\]|\\.)*")\]')


def render(path: Path) -> str:
    return "".join(map(_render_segment, path)).removeprefix(".")


def _render_segment(segment: str | int) -> str:
    if isinstance(segment, int):
        return "[]" if segment == EACH else f"[{segment}]"
    if len(segment) > _LONGEST_KEY:  # or a thousand faults under one key would each repeat it
        segment = f"{segment[:_LONGEST_KEY]}…"
    if _BARE.fullmatch(segment):
        return f".{segment}"
    return f"[{json.dumps(segment, ensure_ascii=not segment.isprintable())}]"


def parse(text: str) -> Path:
    """The inverse of `render`. Raises ValueError."""
    path: list[str | int] = []
    position = 0
    while position < len(text):
        if not (match := _SEGMENT.match(text, position)):
            raise ValueError(f"{quote(text)} is not a field path such as spec.links[].target")
        if match["index"] is not None:
            path.append(int(match["index"] or EACH))
        else:
            path.append(match["key"] or json.loads(match["quoted"]))
        position = match.end()
    return tuple(path)


def blamed(field: str | None) -> Path:
    """What a fault's `field` says it depends on: the spec if it names nothing, everything if it cannot be read."""
    try:
        return parse(field or "spec")
    except ValueError:
        return ()
