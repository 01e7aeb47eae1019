"""URLs, as Go's net/url reads them."""

import contextlib
import ipaddress
import re
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus, unquote_to_bytes

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):")
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_USER = re.compile(r"[A-Za-z0-9._:~!$&'()*+,;=%@-]*")
_HOST = re.compile(r"""(?:[A-Za-z0-9._~!$&'()*+,;=:\[\]<>"-]|[^\x00-\x7f]|%25|%[89A-Fa-f][0-9A-Fa-f])*""")
_ESCAPED_PATH = re.compile(r"[A-Za-z0-9._~!$&'()*+,;=:@\[\]%/-]*")


class Url(NamedTuple):
    scheme: str
    host: str = ""
    path: str = ""
    query: str = ""

    @property
    def host_and_port(self) -> tuple[str, str]:
        host, colon, port = self.host.rpartition(":")
        if not colon or not re.fullmatch("[0-9]*", port):
            host, port = self.host, ""
        return host[1:-1] if host.startswith("[") and host.endswith("]") else host, port

    @property
    def escaped_path(self) -> str:
        return self.path if _ESCAPED_PATH.fullmatch(self.path) else quote(unquote_to_bytes(self.path), "$&+,/:;=@")

    @property
    def parameters(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for pair in self.query.split("&"):
            if pair and ";" not in pair and not _BAD_ESCAPE.search(pair):
                key, _, value = pair.partition("=")
                found.setdefault(unquote_plus(key), []).append(unquote_plus(value))
        return found


def read_url(text: str, *, as_request: bool = True) -> Url:
    """An absolute URL or path. Only one that is not read `as_request` has a fragment. Raises ValueError."""
    text, _, fragment = (text, "", "") if as_request else text.partition("#")
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError("invalid control character in URL")
    if text == "*":
        return Url("", path=text)
    scheme = found[1].lower() if (found := _SCHEME.match(text)) else ""
    path, _, query = text[len(scheme) + bool(scheme) :].partition("?")
    if not path.startswith("/"):
        if not scheme:
            raise ValueError("invalid URI for request" if text else "empty url")
        path = ""
    user = host = ""
    if path.startswith("//") and (scheme or not (as_request or path.startswith("///"))):
        authority, slash, rest = path[2:].partition("/")
        (user, _, host), path = authority.rpartition("@"), slash + rest
    if not _USER.fullmatch(user):
        raise ValueError("invalid userinfo")
    if any(map(_BAD_ESCAPE.search, (user, path, fragment))):
        raise ValueError("invalid URL escape")
    return Url(scheme, _host(host), path, query)


def _host(host: str) -> str:
    if "[" in host:
        if found := re.fullmatch(r"[^\]]*(\[([^%\[]*)(?:%25[^\[]+)?\](?::[0-9]*)?)", host):
            with contextlib.suppress(ValueError):
                ipaddress.IPv6Address(found[2])
                return unquote(found[1])
        raise ValueError("invalid IP-literal")
    if ":" in host and not re.fullmatch("[0-9]*", host.rpartition(":")[2]):
        raise ValueError("invalid port after host")
    if not _HOST.fullmatch(host):
        raise ValueError("invalid character in host name")
    return unquote(host)
