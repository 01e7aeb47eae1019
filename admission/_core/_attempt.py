"""Calling one admission, which is trusted with nothing."""

import inspect
from operator import attrgetter
from typing import Any

from admission._core._admission import Admission
from admission._core._request import Operation, Request
from admission._storage import ChangeSet, Reads, StoreView, discard, is_awaitable
from api_types._internal import blamed, same, unchanged
from fault import Fault, Internal

_FIXED = ("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp")
_fixed = attrgetter("name", "namespace", "uid", "resource_version", "generation", "creation_timestamp")


def attempt(admission: Admission, mutating: bool, request: Request[Any]) -> tuple[Any, tuple[Fault, ...]]:
    """The object to carry forward, and every fault, each under the admission's name."""
    try:
        result = admission.admit(request)
        if result is request.object:
            return result, ()
        if type(result) is not type(request.object):
            _refuse_lost_verdict(result)
        if not mutating or request.object is None:
            return request.object, ()
        if trespass := _trespass(request, result):
            raise Internal(f"a mutator may not {trespass}", code="illegal-mutation")
        return result, ()
    except Fault as fault:
        return request.object, tuple(_named(leaf, admission.name) for leaf in fault.leaves())
    except (Exception, SystemExit) as error:
        return request.object, (crash(admission.name, error),)


def _refuse_lost_verdict(result: object) -> None:
    """A validator's result is ignored, so these slips would allow the write."""
    if is_awaitable(result) or inspect.isgenerator(result):
        discard(result)
        raise Internal("returned without having run: admit() must be a plain function", code="admission-crashed")
    if any(isinstance(each, Fault) for each in (result if isinstance(result, list | tuple) else [result])):
        raise Internal("returned a fault, which admit() must raise", code="admission-crashed")


def crash(name: str, error: BaseException) -> Fault:
    # The error's text stays out of the message: it may hold any value of the object.
    fault = Internal(f"{name} crashed, so the write could not be checked", code="admission-crashed", admission=name)
    fault.__cause__ = error
    return fault


def is_failure(fault: Fault) -> bool:
    """Whether it means "could not check", and so is no verdict."""
    return fault.status >= Internal.status


def unexcused(admission: Admission, request: Request[Any], faults: tuple[Fault, ...]) -> tuple[Fault, ...]:
    """The faults that a ratchet lets stand: those that are new, or whose field has changed."""
    if request.old is None or request.object is None:
        return faults
    _, before = attempt(admission, False, request._with(object=request.old))  # noqa: SLF001
    if admission.handles(request.gvk, Operation.CREATE):  # some rules pass any update that changes nothing
        alone = StoreView(ChangeSet(Reads(request.store, request._changes.reads.waiter)), request._key)  # noqa: SLF001
        creation = request._with(operation=Operation.CREATE, object=request.old, old=None, store=alone)  # noqa: SLF001
        before += attempt(admission, False, creation)[1]
    known = {_signature(fault) for fault in before if not is_failure(fault)}
    return tuple(
        fault
        for fault in faults
        if _signature(fault) not in known or not unchanged(request.old, request.object, blamed(fault.field))
    )


def _signature(fault: Fault) -> tuple[object, ...]:
    return type(fault), fault.code, fault.field, fault.message


def _named(fault: Fault, name: str) -> Fault:
    if is_failure(fault) and fault.field is None and name not in fault.message:
        return fault.replace(admission=name, message=f"{name}: {fault.message}")
    return fault.replace(admission=name)


def _trespass(request: Request[Any], after: Any) -> str | None:
    before = request.object
    if type(after) is not type(before):
        return f"change the kind: it must return a {before.kind}, not {type(after).__name__}"
    if (old := _fixed(before.metadata)) != (new := _fixed(after.metadata)):
        return next(f"change metadata.{key}" for key, a, b in zip(_FIXED, old, new, strict=True) if a != b)
    untouchable = "spec" if request.operation is Operation.UPDATE_STATUS else "status"
    return None if same(getattr(before, untouchable), getattr(after, untouchable)) else f"change {untouchable}"
