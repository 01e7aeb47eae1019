"""The order in which a store gets a batch, which foreign keys and unique indexes accept if any order can."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from admission._core import Change, Operation, Pipeline
from admission._storage import is_stub
from api_types import Resource
from api_types._internal import kind_info, target_name


def in_store_order(changes: Sequence[Change], pipeline: Pipeline) -> Sequence[Change]:
    """Targets are made before their referrers and deleted after them, and a value is freed before it is taken.

    Otherwise deletes come first, which frees the values that no rule has told of, and the order is as given.
    """
    if len(changes) < 2:
        return changes
    changes = sorted(changes, key=lambda each: each.new is not None)
    does, waits_for = defaultdict[Hashable, list[int]](list), list[list[Hashable]]()
    for place, (_, old, new) in enumerate(changes):
        held, taken = _claims(old, pipeline), _claims(new, pipeline)
        done: list[Hashable] = [("let go of", each) for each in _targets(old)]
        done += [("freed", each) for each in held if each not in taken]
        done += [("made", each) for each in _handles(new if old is None else None)]
        for event in done:
            does[event].append(place)
        needed: list[Hashable] = [("let go of", each) for each in _handles(old if new is None else None)]
        needed += [("freed", each) for each in taken if each not in held]
        waits_for.append(needed + [("made", each) for each in _targets(new)])

    def earlier(place: int) -> Iterator[int]:
        return (other for event in waits_for[place] for other in does.get(event, ()))

    # Depth first, and without recursion, since a chain may be long. A cycle is cut where the walk closes it.
    order, seen, path = [], set[int](), [(-1, iter(range(len(changes))))]
    while path:
        if (first := next((each for each in path[-1][1] if each not in seen), None)) is None:
            order.append(path.pop()[0])
        else:
            seen.add(first)
            path.append((first, earlier(first)))
    return [changes[place] for place in order[:-1]]


def _handles(obj: Resource | None) -> list[Hashable]:
    """The ways in which others can reference it."""
    return (
        []
        if obj is None
        else [(kind_info(type(obj)).name, obj.metadata.namespace, obj.metadata.name), obj.metadata.uid]
    )


def _targets(obj: Resource | None) -> Iterator[Hashable]:
    if obj is None:
        return
    yield from (owner.uid for owner in obj.metadata.owner_references)
    for reference in obj.references:
        kind = target_name(type(obj), reference)
        for mention in reference.mentions(obj):
            scopes = dict.fromkeys((obj.metadata.namespace, None))  # the target's kind has only one of them
            yield from [mention.value] if reference.by_uid else ((kind, each, mention.value) for each in scopes)


def _claims(obj: Resource | None, pipeline: Pipeline) -> dict[Hashable, None]:
    if obj is None or is_stub(obj):
        return {}
    rules = [each.admission for each in pipeline.plan(obj.gvk, Operation.UPDATE)]
    return {(each.name, value): None for each in rules if hasattr(each, "claims") for value in each.claims(obj)}
