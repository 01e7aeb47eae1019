from collections.abc import Mapping
from typing import Any

from admission._core import Mutating, Request
from admission.rules._naming import rule_name
from api_types import Resource
from api_types._internal import Computed, Mismatch, Path, Record, decoder_for, encode, kind_info, render, shapes_at


class Defaults(Mutating):
    """Fills in each value of a merge patch where the object has none. An empty list or map counts as none."""

    def __init__(self, kind: type[Resource], patch: Mapping[str, Any], *, name: str | None = None) -> None:
        self.name, self.kinds, self._patch = name or rule_name(kind, "defaults"), (kind,), encode(patch)
        _verify(kind, (), self._patch)

    def mutate(self, request: Request[Resource]) -> Resource:
        return self.fill(request.object)

    def fill(self, obj: Resource) -> Resource:
        missing = _missing(self._patch, obj.to_dict())
        return obj.patch(missing) if missing else obj


def _missing(defaults: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    missing = {}
    for key, default in defaults.items():
        if document.get(key) is None:
            missing[key] = default
        elif (
            isinstance(default, dict) and isinstance(document[key], dict) and (gaps := _missing(default, document[key]))
        ):
            missing[key] = gaps
    return missing


def _verify(kind: type[Resource], path: Path, defaults: dict[str, Any]) -> None:
    holders = shapes_at(kind_info(kind).record, path, kind.kind)
    for key, value in defaults.items():
        where = f"the default for {kind.kind} {render((*path, key))}"
        shapes = shapes_at(kind_info(kind).record, (*path, key), kind.kind)
        if isinstance(value, dict) and any(shape.json_type in ("object", "any") for shape in shapes):
            _verify(kind, (*path, key), value)
            continue
        problems = [_problem(shape, value) for shape in shapes]
        if all(problems):
            raise ValueError(f"{where} {problems[0]}")
        fields = [holder.fields[key] for holder in holders if isinstance(holder, Record) and key in holder.fields]
        if fields and all(not _may_be_unset(field.default) for field in fields):
            raise ValueError(f"{where} could never apply: the field always has a value; let it default to None")


def _problem(shape: Any, value: object) -> str | None:
    try:
        decoder_for(shape, True)(value)
    except Mismatch as found:
        return f"{render(found.problems[0].path)} {found.problems[0].message}".strip()
    return None


def _may_be_unset(default: Any) -> bool:
    return default in (None, (), {}) or isinstance(default, Computed)
