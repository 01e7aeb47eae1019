"""JSON patch (RFC 6902), within limits, and with no way to read a secret through it."""

from typing import Any

import jsonpatch
from jsonpointer import JsonPointer, JsonPointerException, resolve_pointer

from api_types._internal import MAX_BYTES, check_limits, too_deep
from fault import BadRequest, Forbidden, Invalid, PayloadTooLarge
from fault._wording import quote

_MOST_OPERATIONS = 10_000
_NEEDS = {"add": "value", "remove": "path", "replace": "value", "move": "from", "copy": "from", "test": "value"}


class JsonPatch:
    """Raises BadRequest unless `operations` is a well-formed patch."""

    def __init__(self, operations: Any) -> None:
        if not isinstance(operations, list):
            raise BadRequest("a JSON patch must be a list of operations", code="invalid-patch")
        if len(operations) > _MOST_OPERATIONS:
            raise PayloadTooLarge(f"a JSON patch may have at most {_MOST_OPERATIONS} operations")
        check_limits(operations)
        for number, operation in enumerate(operations, 1):
            if mistake := _mistake_in(operation):
                raise BadRequest(f"operation {number} of the patch {mistake}", code="invalid-patch")
        self._operations: list[dict[str, Any]] = operations

    def apply(self, document: Any, redacted: Any = None) -> Any:
        """Consumes both documents. Where the caller sees only a `redacted` one, that decides what succeeds."""
        if redacted is None:
            return _apply(self._operations, document)
        if any(_NEEDS[each["op"]] == "from" for each in self._operations):
            raise Forbidden("only a caller who may read this kind's secrets may use copy and move")
        _apply(self._operations, redacted)
        return _apply(self._operations, document, skipping="test")


def _mistake_in(operation: Any) -> str | None:
    if not (isinstance(operation, dict) and isinstance(name := operation.get("op"), str) and name in _NEEDS):
        return f"must be an object whose op is one of {', '.join(_NEEDS)}"
    for member in ("path", _NEEDS[name]):
        if member not in operation:
            return f"needs a {member}"
        try:
            member == "value" or JsonPointer(operation[member])
        except (JsonPointerException, TypeError):
            return f"needs a {member} that is a JSON pointer, such as /spec/replicas"
    return None


def _apply(operations: list[dict[str, Any]], document: Any, skipping: str | None = None) -> Any:
    """The library's messages quote the document, so none of them is passed on."""
    copied = 0
    for number, operation in enumerate(operations, 1):
        try:
            # Each copy can double the document.
            if operation["op"] == "copy" and (copied := copied + _size(document, operation["from"])) > MAX_BYTES:
                raise PayloadTooLarge(f"a JSON patch may copy at most {MAX_BYTES >> 20} MiB")
            if operation["op"] != skipping:
                document = jsonpatch.apply_patch(document, [operation], in_place=True)
            continue
        except (jsonpatch.JsonPatchException, JsonPointerException, TypeError, ValueError):
            pass
        except RecursionError:
            raise too_deep() from None
        raise Invalid(f"operation {number} of the patch failed: {_failure_of(operation)}", code="patch-failed")
    return document


def _size(document: Any, pointer: str) -> int:
    return check_limits([resolve_pointer(document, pointer)])


def _failure_of(operation: dict[str, Any]) -> str:
    name, path = operation["op"], quote(operation["path"])
    if name == "test":
        return f"{path} does not have the value that it tests for"
    if _NEEDS[name] == "from":
        return f"cannot {name} {quote(operation['from'])} to {path}"
    return f"nothing is there to hold {path}" if name == "add" else f"there is no {path} to {name}"
