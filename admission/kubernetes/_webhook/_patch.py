"""A mutation as a JSON patch on the document that was sent."""

import json
from collections import defaultdict, deque
from collections.abc import Collection
from typing import Any

import jsonpatch

from api_types._internal import same_json


def patch_for(sent: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> list[dict[str, Any]]:
    """`before` is `sent` as its class has it: with defaults, and without the fields that the class lacks."""
    operations: list[dict[str, Any]] = jsonpatch.make_patch(*_unshared(sent, _carried(sent, before, after))).patch
    return operations


def without_unsent(keys: Collection[object], sent: Any, before: Any) -> Any:
    """`before` without the fields of these names that `sent` lacks, so that a patch adds them."""
    if isinstance(before, dict):
        given = sent if isinstance(sent, dict) else {}
        kept = (key for key in before if key not in keys or given.get(key) is not None)
        return {key: without_unsent(keys, given.get(key), before[key]) for key in kept}
    if isinstance(before, list):
        items = sent if isinstance(sent, list) and len(sent) == len(before) else [None] * len(before)
        return [without_unsent(keys, *pair) for pair in zip(items, before, strict=True)]
    return before


def _unshared(one: Any, other: Any) -> tuple[Any, Any]:
    """Both without the fields that they share, which need not be compared."""
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return one, other
    pairs = {key: _unshared(one[key], other[key]) for key in one if key in other and one[key] is not other[key]}
    return (
        {key: pairs[key][0] if key in pairs else each for key, each in one.items() if key in pairs or key not in other},
        {key: pairs[key][1] if key in pairs else each for key, each in other.items() if key in pairs or key not in one},
    )


def _carried(sent: Any, before: Any, after: Any) -> Any:
    """`sent`, with the changes that lead from `before` to `after`."""
    if same_json(before, after):
        return sent
    if all(isinstance(each, dict) for each in (sent, before, after)):
        kept = {key: each for key, each in sent.items() if key in after or key not in before}
        changed = (key for key in after if key not in before or not same_json(before[key], after[key]))
        return kept | {key: _carried(sent.get(key), before.get(key), after[key]) for key in changed}
    if all(isinstance(each, list) for each in (sent, before, after)) and _line_up(sent, before):
        origins = _origins(before, after)
        return [
            _carried(sent[origins[at]], before[origins[at]], item) if at in origins else item
            for at, item in enumerate(after)
        ]
    return after


def _line_up(sent: list[Any], before: list[Any]) -> bool:
    """A set has an order of its own. Only a mapping can hold a field that the class lacks."""
    return len(sent) == len(before) and all(isinstance(each, dict) for each in (*sent, *before))


def _origins(before: list[Any], after: list[Any]) -> dict[int, int]:
    """Where each item came from: an equal one, else one with its name, else the nameless one in its place."""
    origins: dict[int, int] = {}
    left, new = [*range(len(before))], [*range(len(after))]
    for mark in (_whole, _name):
        candidates = defaultdict[str, deque[int]](deque)
        for at in left:
            candidates[mark(before[at])].append(at)
        for at in new:
            if mark(after[at]) and (found := candidates[mark(after[at])]):
                origins[at] = found.popleft()
        used = {*origins.values()}
        left, new = [at for at in left if at not in used], [at for at in new if at not in origins]
    left, new = [at for at in left if not _name(before[at])], [at for at in new if not _name(after[at])]
    return origins | dict(zip(new, left, strict=False))


def _whole(item: Any) -> str:
    return json.dumps(item, sort_keys=True)


def _name(item: Any) -> str:
    return str(item.get("name", "")) if isinstance(item, dict) else ""
