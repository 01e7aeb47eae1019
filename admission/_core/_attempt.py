"""Call a user's admission or observer, and turn anything that it raises into a fault or a line in the log."""

import inspect
import logging
import traceback
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from admission._core._admission import MUTATING, Phase, Stage, crash
from admission._core._changes import Operation
from admission._core._context import Context, ContextView
from admission._core._request import Request, request_key, request_with, view_of
from admission._core._review import Review
from admission._storage import ReadSession, discard, is_awaitable
from api_types._internal import blamed, is_malformed_copy, kind_info, same, unchanged
from fault import Fault, Internal
from fault._wording import printable

_log = logging.getLogger("admission")
_LONGEST_ERROR = 1000
_FIXED = ("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")
_fixed = attrgetter(
    "name", "namespace", "uid", "resource_version", "generation", "creation_timestamp", "deletion_timestamp"
)


def attempt(stage: Stage, request: Request[Any]) -> tuple[Any, tuple[Fault, ...]]:
    """The object to carry forward, and every fault, each under the admission's name."""
    try:
        result = stage.admission.admit(request)
        if result is request.object:
            return result, ()
        if type(result) is not type(request.object):
            _refuse_lost_verdict(result)
        if stage.phase is not MUTATING or request.object is None:
            return request.object, ()
        if illegal := _illegal_mutation(request, result):
            raise Internal(f"a mutator may not {illegal}", code="illegal-mutation")
        return result, ()
    except Fault as fault:
        if stage.phase is Phase.MUTATING and is_malformed_copy(fault):
            message = f"made an object that is not a valid {request.gvk.kind}: {fault}"
            return request.object, (named(Internal(message, code="illegal-mutation"), stage.name),)
        return request.object, tuple(named(leaf, stage.name) for leaf in Fault.combine([fault]).leaves())
    except (Exception, SystemExit) as error:
        return request.object, (crash(stage.name, error),)


def _refuse_lost_verdict(result: object) -> None:
    """A validator's result is ignored, so these slips would allow the write."""
    if is_awaitable(result) or inspect.isgenerator(result):
        discard(result)
        raise Internal("returned without having run: admit() must be a plain function", code="admission-crashed")
    if any(isinstance(each, Fault) for each in (result if isinstance(result, list | tuple) else [result])):
        raise Internal("returned a fault, which admit() must raise", code="admission-crashed")


def log_crashes(faults: Iterable[Fault], request: Request[Any]) -> None:
    """An error's own text may hold any value of the object, so it is left out where one may be secret."""
    for fault in faults:
        if fault.code == "admission-crashed" and (error := fault.__cause__):
            # A dry run may be of files, whose variables are secret in any kind.
            discreet = request.dry_run or kind_info(request_key(request)[0]).has_hidden_fields
            text = "" if discreet else f": {printable(str(error)[:_LONGEST_ERROR])}"
            frames = (
                f'  File "{at.filename}", line {at.lineno}, in {at.name}'
                for at in traceback.extract_tb(error.__traceback__)
            )
            lines = (printable(str(fault)), "Traceback (most recent call last):", *frames, type(error).__name__ + text)
            _log.error("%s", "\n".join(lines))


def notify(observer: Callable[[Review[Any]], object], review: Review[Any]) -> None:
    try:
        observer(review)
    except Exception as error:
        _log.error("the observer %r raised %s", observer, type(error).__name__)


def is_failure(fault: Fault) -> bool:
    """Whether it means "could not check", and so is no verdict."""
    return fault.status >= Internal.status


def new_faults(
    stage: Stage, request: Request[Any], faults: tuple[Fault, ...], call: Callable[[Stage, Request[Any]], Sequence[Any]]
) -> tuple[Fault, ...]:
    """The faults that a ratchet lets stand: those that are new, or whose field has changed."""
    if request.old is None or request.object is None or stage.phase is Phase.GATE:
        return faults
    before = call(stage, request_with(request, object=request.old))[1]
    if stage.admission.handles(request.gvk, Operation.CREATE):  # some rules pass any update that changes nothing
        alone = Context(ReadSession(request.store, view_of(request).context.before.waiter))
        alone.show([as_new := request_with(request, operation=Operation.CREATE, object=request.old, old=None)])
        before += call(stage, request_with(as_new, store=ContextView(alone, request_key(request))))[1]
    known = {_signature(fault) for fault in before if not is_failure(fault) and fault.code != "too-many-errors"}
    return tuple(
        fault
        for fault in faults
        if _signature(fault) not in known or not unchanged(request.old, request.object, blamed(fault.field))
    )


def _signature(fault: Fault) -> tuple[object, ...]:
    return type(fault), fault.code, fault.field, fault.message


def named(fault: Fault, name: str) -> Fault:
    if is_failure(fault) and fault.field is None and name not in fault.message:
        return fault.replace(admission=name, message=f"{name}: {fault.message}")
    return fault.replace(admission=name)


def _illegal_mutation(request: Request[Any], after: Any) -> str | None:
    before = request.object
    if type(after) is not type(before):
        return f"change the kind: it must return a {before.kind}, not {type(after).__name__}"
    if before.metadata is not after.metadata and (old := _fixed(before.metadata)) != (new := _fixed(after.metadata)):
        return next(f"change metadata.{key}" for key, a, b in zip(_FIXED, old, new, strict=True) if a != b)
    if request.operation == "update-status":
        return None if same(before.spec, after.spec) else "change spec"
    return None if before.status is after.status or same(before.status, after.status) else "change status"
