"""From a method and a path under `/apis/<group>/<version>/` to what is being asked for."""

from collections.abc import Iterable
from urllib.parse import unquote

from starlette.requests import Request

from admission.server._access import Access, Verb
from admission.server._responses import MethodNotAllowed
from api_types import Resource
from api_types._internal import kind_info
from fault import BadRequest, NotFound

_ACROSS_NAMESPACES: dict[str, Verb] = {"GET": "list", "HEAD": "list"}
_ON_COLLECTION: dict[str, Verb] = {**_ACROSS_NAMESPACES, "POST": "create", "DELETE": "delete"}
_ON_STATUS: dict[str, Verb] = {"GET": "get", "HEAD": "get", "PUT": "update", "PATCH": "patch"}
_ON_OBJECT: dict[str, Verb] = {**_ON_STATUS, "DELETE": "delete"}


class ResourceRoutes:
    def __init__(self, kinds: Iterable[type[Resource]]) -> None:
        self._kinds = {(each, kind.plural): kind for kind in kinds for each in kind_info(kind).served_versions}

    def find(self, request: Request) -> tuple[Access, str]:
        """What is asked for, and in which `apiVersion`. Raises NotFound, BadRequest or MethodNotAllowed."""
        group, version, *rest = _segments(request)
        return self._access(request, api_version := f"{group}/{version}", rest), api_version

    def _access(self, request: Request, api_version: str, rest: list[str]) -> Access:
        namespace = None
        if len(rest) > 2 and rest[0] == "namespaces" and (api_version, rest[2]) in self._kinds:
            namespace, rest = rest[1], rest[2:]
        kind = self._kinds.get((api_version, rest[0])) if rest else None
        if kind is None or "" in (namespace, *rest) or (namespace and not kind.namespaced):
            raise no_such_route()
        across_namespaces = kind.namespaced and namespace is None
        match rest[1:]:
            case []:
                verbs = _ACROSS_NAMESPACES if across_namespaces else _ON_COLLECTION
                return Access(_verb(request, verbs), kind, namespace)
            case [name] if not across_namespaces:
                return Access(_verb(request, _ON_OBJECT), kind, namespace, name)
            case [name, "status"] if not across_namespaces and kind_info(kind).has_status:
                return Access(_verb(request, _ON_STATUS), kind, namespace, name, "status")
        raise no_such_route()


def no_such_route() -> NotFound:
    return NotFound("there is no such route; /apis lists what is served", code="no-such-route")


def _segments(request: Request) -> list[str]:
    """Those after `/apis`, from the path as it was sent: a name may hold an encoded `/`."""
    sent = request.scope.get("raw_path", b"").decode("latin-1").partition("?")[0]
    mount = request.scope.get("root_path", "")
    try:
        segments = [unquote(segment, errors="strict") for segment in sent.split("/")]
    except UnicodeDecodeError:
        raise BadRequest("the path is not UTF-8") from None
    start = mount.count("/") + 1 if request.scope["path"].startswith(f"{mount}/apis/") else 1
    if segments[start : start + 1] != ["apis"] or len(segments) < start + 3:
        raise no_such_route()
    return segments[start + 1 :]


def _verb(request: Request, verbs: dict[str, Verb]) -> Verb:
    if request.method not in verbs:
        raise MethodNotAllowed(request.method, verbs)
    return verbs[request.method]
