"""Who is calling, and whether they may."""

import inspect
from collections.abc import Awaitable
from typing import Literal, Protocol, TypeAlias, TypeVar, cast

import attrs
from starlette.requests import Request

from admission._core import Identity
from api_types import Resource
from api_types._internal import kind_info
from fault import Forbidden, Unauthorized
from fault._wording import quote

T = TypeVar("T")
Verb: TypeAlias = Literal["get", "list", "create", "update", "patch", "delete", "read-secrets"]


@attrs.frozen
class Access:
    """What a caller asks to do. A response includes secret fields only if `read-secrets` is granted as well.

    A watch asks for `list`. Deleting a collection asks for `list`, for `delete` with no name, and for `delete` with the
    name of each object.
    """

    verb: Verb
    kind: type[Resource] | None = None
    """None for the server's own `/status` and `/metrics`."""
    namespace: str | None = None
    """None for a cluster-scoped kind, and for a list across namespaces."""
    name: str | None = None
    subresource: Literal["status"] | None = None


class Authenticator(Protocol):
    """Works out who sent a request."""

    def authenticate(self, request: Request, /) -> Identity | Awaitable[Identity | None] | None:
        """Return the caller, or None if unknown. It runs on the event loop, so make it async if it has to wait."""


class Authorizer(Protocol):
    """Decides what a caller may do."""

    def authorize(self, identity: Identity, access: Access, /) -> bool | Awaitable[bool]:
        """Return True to allow the access. It runs on the event loop, so make it async if it has to wait."""


@attrs.frozen
class Guard:
    authenticator: Authenticator
    authorizer: Authorizer

    async def identify(self, request: Request) -> Identity:
        identity = await _settled(self.authenticator.authenticate(request))
        if not isinstance(identity, Identity):
            raise Unauthorized("a valid bearer token is required")
        if not _is_as_asked(identity, request):
            raise Forbidden("impersonation is not supported; use a token of that subject", code="not-supported")
        return identity

    async def allows(self, identity: Identity, access: Access) -> bool:
        return await _settled(self.authorizer.authorize(identity, access)) is True

    async def shows_secrets(self, identity: Identity, access: Access) -> bool:
        has_some = access.kind and kind_info(access.kind).has_hidden_fields
        return not has_some or await self.allows(identity, attrs.evolve(access, verb="read-secrets"))

    async def require(self, identity: Identity, access: Access) -> None:
        if not await self.allows(identity, access):
            what = access.kind.plural if access.kind else "the server's state"
            where = f"in namespace {quote(access.namespace)}" if access.namespace else "at the cluster scope"
            raise Forbidden(f"{quote(identity.subject)} may not {access.verb} {what} {where}")


def _is_as_asked(identity: Identity, request: Request) -> bool:
    """Whether any Impersonate headers describe just this identity, as when the authenticator has honoured them."""
    if not (asked := {name for name in request.headers if name.startswith("impersonate-")}):
        return True
    own = {"impersonate-user": {identity.subject}, "impersonate-group": set(identity.groups)}
    return all(set(request.headers.getlist(name)) == own.get(name) for name in {*asked, "impersonate-user"})


async def _settled(value: T | Awaitable[T]) -> T:
    return cast(T, await value if inspect.isawaitable(value) else value)
