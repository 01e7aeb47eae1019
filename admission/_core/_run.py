"""Taking one request through the admissions that apply to it."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any, NamedTuple

from admission._core._admission import Admission
from admission._core._attempt import attempt, is_failure, unexcused
from admission._core._request import Request
from admission._core._review import Note, Outcome, Review, changed_fields
from admission._core._rollout import Mode, Rollout
from admission._storage import Cancelled
from api_types import Resource
from api_types._internal import same
from fault import Fault, Invalid
from fault._wording import some


class Entry(NamedTuple):
    name: str
    admission: Admission
    mutating: bool
    rollout: Rollout | None


def run(entries: Sequence[Entry], review: Review[Any], *, stop_at_denial: bool = False) -> None:
    """Run each admission in turn, noting what it does in `review`."""
    reads = review._request._changes.reads  # noqa: SLF001
    for entry in entries:
        if reads.waiter.cancelled:
            raise Cancelled
        if reads.failure or (stop_at_denial and review._denials):  # noqa: SLF001
            return
        request, rollout = review._request, entry.rollout  # noqa: SLF001
        mode = rollout.mode if rollout else Mode.ENFORCE
        if rollout and (exemption := rollout._exemption(request)):  # noqa: SLF001
            review._notes[entry.name] = Note(Outcome.SKIPPED, 0.0, mode, reason=exemption)  # noqa: SLF001
            continue

        if rollout and rollout.labels:
            request._changes.selectors[entry.name] = rollout._selector  # noqa: SLF001
        started, reason = perf_counter(), None
        result, faults = attempt(entry.admission, entry.mutating, request)
        if faults and rollout and rollout.ratchet and (left := unexcused(entry.admission, request, faults)) != faults:
            faults, reason = left, "a ratchet excused what the stored object breaks too"
        if reads.failure:
            result, faults, mode = request.object, (reads.failure.replace(admission=entry.name),), Mode.ENFORCE
        change = (request.object, result) if result is not request.object and not same(result, request.object) else None

        outcome = _settle(review, entry.name, mode, faults, change) if faults or change else Outcome.ALLOWED
        review._notes[entry.name] = Note(outcome, perf_counter() - started, mode, faults, reason, change)  # noqa: SLF001


def _settle(
    review: Review[Any], name: str, mode: Mode, faults: tuple[Fault, ...], change: tuple[Resource, Resource] | None
) -> Outcome:
    """Give faults or a change the effect that the mode allows them."""
    if mode is Mode.ENFORCE and change:
        review._request = review._request._with(object=change[1])  # noqa: SLF001
        return Outcome.MUTATED
    if mode is Mode.ENFORCE:
        review._denials += faults  # noqa: SLF001
    elif mode is Mode.WARN and change:
        message = f"would change {some(changed_fields(*change))}"
        review._warnings += (Invalid(message, code="would-mutate", admission=name),)  # noqa: SLF001
    elif mode is Mode.WARN:
        review._warnings += faults  # noqa: SLF001
    if any(map(is_failure, faults)):
        return Outcome.ERRORED
    return Outcome.DENIED if mode is Mode.ENFORCE else Outcome.WARNED


def contradiction(request: Request[Any]) -> str | None:
    """How the request disagrees with itself, if it does."""
    obj, old, operation = request.object, request.old, request.operation
    if (obj is None) != (operation == "delete") or (old is None) != (operation == "create"):
        return "a create has only an object, a delete only the old one, and an update both"
    for each in (obj, old):
        if each is not None and each.gvk != request.gvk:
            return f"this request is for a {request.gvk.kind}, but its object is a {each.api_version} {each.kind}"
    if obj and old and (obj.metadata.namespace, obj.metadata.name) != (old.metadata.namespace, old.metadata.name):
        return "an update cannot change an object's name or namespace"
    return None
