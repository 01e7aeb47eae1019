from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, ClassVar, Self


class Fault(Exception):
    """The reason why a write was refused, or could not be checked.

    `message` is for people and may be reworded, while `code` is for programs and is stable. `field` is the smallest
    path that contains everything the error depends on. The library fills in `admission` and, in a batch, `resource`.
    """

    status: ClassVar[int] = 500
    _reason: ClassVar[str] = "InternalError"
    code: str = "internal"
    _unspoken = ""
    """The start of `field` that its text leaves out."""

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        field: str | None = None,
        admission: str | None = None,
        resource: str | None = None,
        causes: Iterable["Fault"] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.field = field
        self.admission = admission
        self.resource = resource
        self.causes = tuple(causes)

    @staticmethod
    def combine(faults: Iterable["Fault"]) -> "Fault":
        """Return the first of some errors. If there are several, it carries them all as `causes`."""
        leaves = [leaf for fault in faults for leaf in _with_own_class(fault)]
        return leaves[0] if len(leaves) == 1 else leaves[0].replace(causes=tuple(leaves))

    def leaves(self) -> list["Fault"]:
        """The individual errors in this one: its causes or, if it has none, itself."""
        return [leaf for cause in self.causes for leaf in cause.leaves()] or [self]

    def replace(self, **attributes: object) -> Self:
        """A copy with some attributes changed and the same chained exception."""
        copy = Exception.__new__(type(self))
        vars(copy).update(vars(self), **attributes)
        copy.args, copy.__cause__ = (copy.message,), self.__cause__
        return copy

    def __str__(self) -> str:
        field = self.field and self.field.removeprefix(self._unspoken)
        headline = ": ".join(filter(None, (self.resource, field, self.message)))
        return "; ".join(dict.fromkeys((headline, *map(str, self.causes))))

    def to_problem(self) -> dict[str, Any]:
        """RFC 9457 problem details, to send as `application/problem+json`."""
        problem = {"type": "about:blank", "title": HTTPStatus(self.status).phrase, "status": self.status}
        errors = [_members(leaf, leaf.message) for leaf in self.leaves()]
        return problem | _members(self, str(self)) | {"errors": errors}

    def to_status(self) -> dict[str, Any]:
        """Return a Kubernetes `Status`. A single error is a cause too, since kubectl prints only those for a 422."""
        causes = [
            {"reason": leaf.code, "message": leaf.message} | ({"field": leaf.field} if leaf.field else {})
            for leaf in self.leaves()
        ]
        return {
            "apiVersion": "v1",
            "kind": "Status",
            "metadata": {},
            "status": "Failure",
            "message": str(self),
            "reason": self._reason,
            "details": {"causes": causes},
            "code": self.status,
        }


def _with_own_class(fault: Fault) -> list[Fault]:
    """Its leaves, unless they would lose its class: a 503 that was caused by a 404 is still a 503."""
    leaves = fault.leaves()
    if isinstance(leaves[0], type(fault)):
        return leaves
    if fault.status >= Internal.status:  # its causes say why it could not check, and are no verdicts
        return [fault.replace(causes=(), message="; ".join((fault.message, *map(str, leaves))))]
    return [fault.replace(causes=()), *leaves]


def _members(fault: Fault, detail: str) -> dict[str, Any]:
    place = {"field": fault.field, "admission": fault.admission, "resource": fault.resource}
    return {"detail": detail, "code": fault.code} | {key: value for key, value in place.items() if value}


class BadRequest(Fault):
    """The request contradicts itself or cannot be read."""

    status, _reason, code = 400, "BadRequest", "bad-request"


class Unauthorized(Fault):
    """The caller is not known."""

    status, _reason, code = 401, "Unauthorized", "unauthorized"


class Forbidden(Fault):
    """The object may be fine, but this write is not permitted."""

    status, _reason, code = 403, "Forbidden", "forbidden"


class NotFound(Fault):
    """The object does not exist."""

    status, _reason, code = 404, "NotFound", "not-found"


class Conflict(Fault):
    """The write conflicts with what is stored."""

    status, _reason, code = 409, "Conflict", "conflict"


class Gone(Fault):
    """The change log no longer reaches back to this version. List again, and watch from there."""

    status, _reason, code = 410, "Expired", "gone"


class PayloadTooLarge(Fault):
    """The input is past a size limit."""

    status, _reason, code = 413, "RequestEntityTooLarge", "payload-too-large"


class Invalid(Fault):
    """The object breaks a rule."""

    status, _reason, code = 422, "Invalid", "invalid"


class Internal(Fault):
    """The write could not be checked. This says nothing about whether the object is valid."""


class Unavailable(Fault):
    """The write could not be done just now; a retry may work."""

    status, _reason, code = 503, "ServiceUnavailable", "unavailable"
