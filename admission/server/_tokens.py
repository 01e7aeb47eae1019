import hashlib
import hmac
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal

import attrs
from starlette.requests import Request

from admission._core import Identity
from admission.files import decode_file
from admission.server._access import Access
from api_types import Constraint, DnsLabel, Length, Pattern, secret
from api_types._internal import decode_as, encode
from fault import Fault, Invalid
from fault._wording import quote

# What a shell, Kubernetes or a template leaves where it filled nothing in. Anyone could guess it.
_PLACEHOLDER = re.compile(
    r"""
    \$\{[A-Za-z_]\w*(?::?[-=?+][^{}]*)?\} | \$\([A-Za-z_]\w*\) | \{\{[\w.-]+\}\}
    | ^(?: \$\{.*\} | \$\(.*\) | \$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_]+) | %[A-Za-z_]\w*% | <[\w-]+> )$
    | ^(?i:null|none|nil|undefined)$
    """,
    re.VERBOSE,
)
_LEFT_OUT = (secrets.token_hex(16),)  # a default must fit its field, and no file holds this one


class _FilledIn(Constraint):
    def check(self, value: str) -> Sequence[Fault]:
        if _PLACEHOLDER.search(value.strip("'\"")):
            return [Invalid("is a placeholder, and nothing fills it in here; give the token itself")]
        return ()


@attrs.frozen(kw_only=True)
class Token:
    """A bearer token, and what its holder may do. A reader never receives secret fields."""

    token: Annotated[str, Pattern(r"[!-~]+", "printable ASCII with no spaces"), _FilledIn()] = attrs.field(repr=secret)
    subject: Annotated[str, Length(min=1)]
    role: Literal["reader", "writer"]
    groups: tuple[str, ...] = ()
    namespaces: tuple[DnsLabel, ...] | None = None
    """The namespaces that the token may access. None means all of them, and the cluster scope too."""


@attrs.frozen(kw_only=True)
class _TokenInFile(Token):
    """YAML reads a list whose last item was removed as null, so only a missing key may mean no limit."""

    namespaces: tuple[DnsLabel, ...] | None = _LEFT_OUT

    def check(self) -> Iterator[Fault]:
        if self.namespaces is None:
            yield Invalid("is blank; list some, write [] for none, or leave the key out for all", field="namespaces")

    def as_token(self) -> Token:
        fields = attrs.asdict(self, recurse=False)
        return Token(**(fields | {"namespaces": None} if self.namespaces == _LEFT_OUT else fields))


class Tokens:
    """An Authenticator and Authorizer for a fixed list of bearer tokens. Raises ValueError if the tokens conflict."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self._identities: dict[bytes, Identity] = {}
        self._grants: dict[str, Token] = {}
        try:
            checked = decode_as(tuple[Token, ...], encode(tuple(tokens)))
        except Fault as fault:
            raise ValueError(f"a token is malformed: {fault}") from None
        for token in checked:
            first = self._grants.setdefault(token.subject, token)
            if (first.role, first.namespaces) != (token.role, token.namespaces):
                raise ValueError(f"the tokens of {quote(token.subject)} must have one role and one set of namespaces")
            if (digest := _digest(token.token)) in self._identities:
                raise ValueError(f"{quote(token.subject)} has a token that is given already")
            self._identities[digest] = Identity(token.subject, token.groups)

    @staticmethod
    def read(path: str | os.PathLike[str]) -> tuple[Token, ...]:
        """Read a list of tokens from a YAML or JSON file. Raises OSError or ValueError."""
        return tuple(each.as_token() for each in decode_file(os.fspath(path), tuple[_TokenInFile, ...]))

    def authenticate(self, request: Request) -> Identity | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = _digest(token.strip())
        matches = [identity for digest, identity in self._identities.items() if hmac.compare_digest(digest, offered)]
        return matches[0] if matches and scheme.lower() == "bearer" else None

    def authorize(self, identity: Identity, access: Access) -> bool:
        grant = self._grants.get(identity.subject)
        if grant is None or (grant.namespaces is not None and access.namespace not in grant.namespaces):
            return False
        return grant.role == "writer" or access.verb in ("get", "list")


def _digest(token: str) -> bytes:
    """Of equal length whatever the token's, so that comparing tells nothing."""
    return hashlib.sha256(token.encode()).digest()
