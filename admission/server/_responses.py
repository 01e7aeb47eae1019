"""Objects, warnings and faults as HTTP responses."""

import json
import logging
import traceback
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from starlette.responses import Response

from admission._core import is_failure
from admission.server._access import Access
from api_types import Resource
from api_types._internal import Unreadable, describe, key_of, kind_info, provenance
from fault import Fault, Internal
from fault._wording import printable

_log = logging.getLogger("admission.server")
_MOST_CAUSES = 100
_MOST_WARNINGS, _LONGEST_WARNING = 20, 300  # proxies refuse large headers


class MethodNotAllowed(Fault):
    status, _reason, code = 405, "MethodNotAllowed", "not-supported"

    def __init__(self, what: str, allowed: Collection[str] = ("GET", "HEAD"), advice: str = "") -> None:
        super().__init__(f"{what} is not supported here; {advice or 'use ' + ' or '.join(allowed)}")
        self.allow = ", ".join(allowed)


class UnsupportedMediaType(Fault):
    status, _reason, code = 415, "UnsupportedMediaType", "not-supported"


class TooManyRequests(Fault):
    status, _reason, code = 429, "TooManyRequests", "too-many-watches"


class VersionTooLarge(Fault):
    status, _reason, code = 504, "Timeout", "ResourceVersionTooLarge"  # clients look for this cause, and list again


def as_json(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def json_response(document: Any, status: int = 200) -> Response:
    return Response(as_json(document), status, media_type="application/json")


def add_warnings(response: Response, warnings: Sequence[Fault], access: Access) -> None:
    for text in warning_texts(warnings, access):
        response.headers.append("Warning", f"299 - {json.dumps(text)}")


def warning_texts(warnings: Sequence[Fault], access: Access) -> list[str]:
    texts = [f"{_without_cause(warning, access)} [{warning.admission}]" for warning in warnings[:_MOST_WARNINGS]]
    if len(warnings) > len(texts):
        texts.append(f"and {len(warnings) - len(texts)} more")
    return [printable(text[:_LONGEST_WARNING]).encode("ascii", "backslashreplace").decode() for text in texts]


def fault_response(error: Exception, access: Access | None = None) -> Response:
    status = status_of(error, access)
    response = json_response(status, status["code"])
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, MethodNotAllowed):
        response.headers["Allow"] = error.allow
    if isinstance(error, TooManyRequests):
        response.headers["Retry-After"] = "1"
    return response


def status_of(error: Exception, access: Access | None) -> dict[str, Any]:
    """A Kubernetes Status. What caused a failure goes to the log instead."""
    if isinstance(error, Fault):
        leaves = error.leaves()
        shown = [_without_cause(leaf, access) for leaf in leaves[:_MOST_CAUSES]]
        rest = [Fault(f"and {len(leaves) - len(shown)} more", code="truncated")] if len(leaves) > len(shown) else []
        fault = Fault.combine([*shown, *rest])
    else:
        (fault := Internal("the request failed")).__cause__ = error
        fault = _without_cause(fault, access)
    status = fault.to_status()
    if access and access.kind:
        status["details"] |= {"group": access.kind.gvk.group, "kind": access.kind.kind, "name": access.name or ""}
    return status | {"reason": "AlreadyExists"} if (fault.status, fault.code) == (409, "already-exists") else status


def _without_cause(fault: Fault, access: Access | None) -> Fault:
    if not is_failure(fault) or isinstance(fault, VersionTooLarge):
        return fault
    log_failure(fault, access)
    if isinstance(fault, Unreadable):
        return fault.replace(message=_unreadable(fault.stub))
    if fault.code == "conversion-failed":  # the library's own words, which name the version
        return fault
    if fault.status != 500:
        return fault
    return fault.replace(message=f"{fault.admission or 'the server'} failed; its log has the cause")


def _unreadable(stub: Resource) -> str:
    """Any other reason than a failed conversion may quote what is stored, so only the log has it."""
    reason = provenance(stub).unreadable or ""
    problem = f"cannot be read: {reason}" if reason.startswith("the conversion ") else "no longer fits its class"
    way_out = "declare a Version that converts it, or replace it with admission apply --force"
    return f"the stored {describe(key_of(stub))} {problem}; {way_out}"


def log_failure(fault: Fault, access: Access | None) -> None:
    # An error's text may hold any value of the object, so for a kind with secrets only its type is given.
    discreet = access is None or (access.kind is not None and kind_info(access.kind).has_hidden_fields)
    # The pipeline has logged the traceback of a crashed rule.
    causes = list(_causes(fault, discreet)) if fault.status == 500 and fault.code != "admission-crashed" else []
    _log.error("%s", "\n".join((printable(str(fault)), *causes)))


def _causes(error: BaseException, discreet: bool) -> Iterator[str]:
    seen = {id(error)}
    while (cause := error.__cause__) and id(cause) not in seen:
        seen.add(id(error := cause))
        yield f"  caused by {type(cause).__name__}{'' if discreet else f': {printable(str(cause))}'}"
        yield from (f"    {at.filename}:{at.lineno} in {at.name}" for at in traceback.extract_tb(cause.__traceback__))
