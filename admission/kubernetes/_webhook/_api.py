"""The few calls that the webhook makes to the API server.

The official client reads the kubeconfig and renews tokens. Its own watch is not used: that one passes over a line that
it cannot parse, and retries after a 410 as if nothing had been missed.
"""

import contextlib
import functools
import json
import os
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

import urllib3
from kubernetes import client, config
from kubernetes.config.kube_config import KubeConfigMerger
from kubernetes.watch.watch import iter_resp_lines

from admission.kubernetes._export import plural_of
from api_types import Resource
from fault import Unavailable
from fault._wording import printable

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_PAGE = 500
_SECONDS = 30.0
_SLACK = 5.0  # after which a watch that should have ended counts as broken
_MOST_CONNECTIONS = 100
_SAFE_TO_QUOTE = ("File does not exist", "Invalid kube-config file. No configuration found")


class ApiError(Unavailable):
    """`http_status` is 0 if there was no answer."""

    code = "api-server-failed"
    http_status = 0


class Api:
    """Without a kubeconfig it uses the pod's service account. Raises ValueError if it cannot."""

    def __init__(self, kubeconfig: str | os.PathLike[str] | None) -> None:
        settings = client.Configuration()
        settings.retries, settings.connection_pool_maxsize = False, _MOST_CONNECTIONS
        try:
            if kubeconfig is None:
                config.load_incluster_config(settings)
            else:
                _load(os.fspath(kubeconfig), settings)
            self.own_namespace = "default" if kubeconfig else _OWN_NAMESPACE.read_text().strip()
        except Exception as error:
            why = f"{kubeconfig} is not a usable kubeconfig" if kubeconfig else "this is no pod, so give a kubeconfig"
            raise ValueError(f"{why} ({_cause(error)})") from None
        self._server = settings.host.rpartition("@")[2]
        self._client = client.ApiClient(settings)

    def call(self, method: str, path: str, body: Any = None, seconds: float = _SECONDS) -> Any:
        with self._response(method, path, {}, body, seconds) as response:
            return json.loads(response.data)

    def get(self, path: str, seconds: float = _SECONDS) -> Any:
        """None if it does not exist."""
        try:
            return self.call("GET", path, seconds=seconds)
        except ApiError as error:
            if error.http_status != HTTPStatus.NOT_FOUND:
                raise
        return None

    def pages(self, path: str, name: str | None = None, *, only_metadata: bool = False) -> Iterator[Any]:
        """A consistent list: it has every write that had committed when it began."""
        query: dict[str, Any] = {"limit": _PAGE} | (
            {"fieldSelector": f"metadata.name={_escaped(name)}"} if name else {}
        )
        accept = _ONLY_METADATA if only_metadata else "application/json"
        while True:
            with self._response("GET", path, query, None, _SECONDS, accept) as response:
                page = json.loads(response.data)
            yield page
            if not (rest := page["metadata"].get("continue")):
                return
            query["continue"] = rest

    def watch(self, path: str, position: int, seconds: int) -> Iterator[tuple[str, Any]]:
        """The type and the object of each event. It ends only where the server ended it, with nothing left out."""
        query = {"watch": "true", "resourceVersion": position, "timeoutSeconds": seconds, "allowWatchBookmarks": "true"}
        with self._response("GET", path, query, None, seconds + _SLACK) as response:
            for event in map(json.loads, filter(None, iter_resp_lines(response))):
                if event["type"] == "ERROR":
                    raise _refusal(event["object"].get("code", 0), event["object"])
                yield event["type"], event["object"]

    @contextlib.contextmanager
    def _response(
        self, method: str, path: str, query: dict[str, Any], body: Any, seconds: float, accept: str = "application/json"
    ) -> Iterator[Any]:
        headers = {"Accept": accept, "Content-Type": "application/json"}
        try:
            request = self._client.param_serialize(
                method, path, None, [*query.items()], headers, body, auth_settings=["BearerToken"]
            )
            with self._client.call_api(*request, _request_timeout=seconds).response as response:
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    is_json = "json" in response.headers.get("Content-Type", "")
                    raise _refusal(response.status, json.loads(response.data) if is_json else {})
                yield response
        except (urllib3.exceptions.HTTPError, client.ApiException, OSError, ValueError) as error:
            raise ApiError(f"the API server at {self._server} cannot be reached: {_cause(error)}") from None


def _load(kubeconfig: str, settings: client.Configuration) -> None:
    """The client reads a `tokenFile` only once, and keeps its line break."""
    config.load_kube_config(kubeconfig, client_configuration=settings, persist_config=False)
    merged = KubeConfigMerger(kubeconfig).config
    name = merged["contexts"].get_with_name(merged["current-context"])["context"].safe_get("user")
    user = merged["users"].get_with_name(name, safe=True)
    if user is not None and (file := (user.safe_get("user") or {}).get("tokenFile")):
        hook: Any = functools.partial(_read_token, Path(user.path).absolute().parent / file)
        settings.refresh_api_key_hook = hook
        settings.api_key.setdefault("BearerToken", "")  # or the hook is never called


def _read_token(file: Path, settings: client.Configuration) -> None:
    """While the file is being replaced, the last token stays."""
    with contextlib.suppress(OSError):
        if token := file.read_text(encoding="utf-8-sig").strip():
            settings.api_key["BearerToken"] = f"Bearer {token}"


def _cause(error: BaseException) -> str:
    """What the system said. The text of any other error, such as a parser's, may quote a token."""
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    said = [each for each in chain if isinstance(each, OSError) or str(each).startswith(_SAFE_TO_QUOTE)]
    return printable(str(said[-1])) if said else type(error).__name__


def path_of(kind: type[Resource], namespace: str | None = None) -> str:
    root = f"/apis/{kind.api_version}" if kind.gvk.group else f"/api/{kind.api_version}"
    return f"{root}/namespaces/{namespace}/{plural_of(kind)}" if namespace else f"{root}/{plural_of(kind)}"


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")


def _refusal(status: int, body: dict[str, Any]) -> ApiError:
    error = ApiError(printable(f"the API server answered {status} {body.get('message', '')}".strip()))
    error.http_status = status
    return error
