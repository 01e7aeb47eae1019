"""Copies of a model's core schema, changed to read or write it in another way. The model itself is left alone."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import pydantic

from api_types._codec._pydantic._defaults import with_storable_default
from api_types._shape import PARTS, CoreSchema, core_schema, is_schema, once

Edit: TypeAlias = Callable[[CoreSchema, dict[str, Any]], CoreSchema]
"""Takes a schema whose parts are edited already, and the configuration of the model that it is in."""

if tuple(map(int, pydantic.VERSION.split(".")[:2])) < (2, 14):  # earlier ones dump a sealed model wrongly
    raise TypeError("models need Pydantic 2.14 or later, from the pydantic extra: pip install '.[pydantic]'")


def rewritten(cls: type, edit: Edit) -> Any:
    return _rewrite(_prepared(cls), {}, edit)


@once
def _prepared(cls: type) -> Any:
    root = core_schema(cls)
    return _rewrite(root, {}, functools.partial(with_storable_default, root.get("definitions", [])))


def _rewrite(part: Any, config: dict[str, Any], edit: Edit) -> Any:
    if isinstance(part, list | tuple):
        return type(part)(_rewrite(each, config, edit) for each in part)
    if not isinstance(part, dict):
        return part
    if not is_schema(part):
        return {key: _rewrite(each, config, edit) for key, each in part.items()}
    config = part.get("config", config) if part.get("type") == "model" else config
    copy = part | {key: _rewrite(part[key], config, edit) for key in PARTS if key in part}
    if "type" not in copy:
        return copy
    reference = {"ref": copy.pop("ref")} if "ref" in copy else {}
    return edit(copy, config) | reference
