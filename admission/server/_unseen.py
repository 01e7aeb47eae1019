"""A write by a caller who may not read secrets keeps those that it was not shown."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import attrs

from api_types._internal import Path, render, same_json
from fault import Conflict, Invalid

T = TypeVar("T")


def with_unseen(build: Callable[[Any], T], whole: Any, shown: Any, written: Any, is_patch: bool) -> T:
    """Call `build` with the `written` document or merge patch, once it has what `whole` has and `shown` lacks.

    Raises Conflict if a list has changed so that its items cannot be told apart.
    """
    try:
        return build(_Restoring().value(whole, shown, written, (), is_patch))
    except Invalid as fault:
        # A part has become another member of its union, which has no place for the secret.
        if not (homeless := {each.field for each in fault.leaves() if each.code == "unknown-field"}):
            raise
    return build(_Restoring(homeless).value(whole, shown, written, (), is_patch))


@attrs.frozen
class _Restoring:
    homeless: Collection[str | None] = ()

    def value(self, whole: Any, shown: Any, written: Any, path: Path, is_patch: bool = False) -> Any:
        if same_json(whole, shown):
            return written
        if all(isinstance(each, dict) for each in (whole, shown, written)):
            return self._fields(whole, shown, written, path, is_patch)
        if same_json(shown, written):
            return whole
        if all(isinstance(each, list) for each in (whole, shown, written)):
            return self._items(whole, shown, written, path)
        return written

    def _fields(self, whole: Any, shown: Any, written: Any, path: Path, is_patch: bool) -> dict[str, Any]:
        result = dict(written)
        for key, value in whole.items():
            if key in written and key in shown:
                result[key] = self.value(value, shown[key], written[key], (*path, key), is_patch)
            elif key not in written and not is_patch and render((*path, key)) not in self.homeless:  # noqa: SIM102
                if key not in shown or (value and not shown[key]):  # clients leave out a part that looks empty
                    result[key] = value
        return result

    def _items(self, whole: list[Any], shown: list[Any], written: list[Any], path: Path) -> list[Any]:
        if len(whole) != len(shown):
            raise _ambiguous(path)
        origins = _origins(shown, written)
        unmatched = set(range(len(shown))) - set(origins.values())
        hidden = [each for each in unmatched if not same_json(whole[each], shown[each])]
        result = []
        for place, item in enumerate(written):
            if (origin := origins.get(place)) is not None:
                item = self.value(whole[origin], shown[origin], item, (*path, place))
            elif hidden and self.value(whole[hidden[0]], shown[hidden[0]], item, (*path, place)) != item:
                raise _ambiguous(path)  # it may be that item, edited, and has no secrets of its own
            result.append(item)
        return result


def _origins(shown: list[Any], written: list[Any]) -> dict[int, int]:
    """The place that each item came from: that of the same item, or of its name, or its own if it alone was edited."""
    origins: dict[int, int] = {}
    for identify in (lambda item: item, _name):
        before, after = _places(shown, identify, set(origins.values())), _places(written, identify, origins)
        for identity, places in after.items():
            if places == before[identity] or len(places) == len(before[identity]) == 1:
                origins.update(zip(places, before[identity], strict=True))
    left = set(range(len(written))) - origins.keys()
    if len(left) == 1 and left == set(range(len(shown))) - set(origins.values()) and _name(shown[min(left)]) is None:
        origins[min(left)] = min(left)
    return origins


def _places(items: list[Any], identify: Callable[[Any], Any], taken: Collection[int]) -> dict[str, list[int]]:
    places = defaultdict[str, list[int]](list)
    for place, item in enumerate(items):
        if place not in taken and (identity := identify(item)) is not None:
            places[json.dumps(identity, sort_keys=True)].append(place)
    return places


def _name(item: Any) -> Any:
    return item.get("name") if isinstance(item, dict) else None


def _ambiguous(path: Path) -> Conflict:
    message = "holds secrets that you may not read, and this change could lose them; send them, or use a JSON patch"
    return Conflict(message, code="unseen-secrets", field=render(path))
