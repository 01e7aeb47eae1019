"""The body of a request. Whatever is wrong with it is the caller's mistake."""

import itertools
import json
from collections import Counter
from typing import Any, NamedTuple, NoReturn

from starlette.requests import ClientDisconnect, Request

from admission._yaml import LEADING_ZERO, SECRET_LEADING_ZERO, Lost, documents_in
from admission.server._access import Access
from admission.server._responses import UnsupportedMediaType
from api_types._internal import MAX_BYTES, render, too_deep, too_large
from fault import BadRequest
from fault._wording import quote

MERGE_PATCH, JSON_PATCH = "application/merge-patch+json", "application/json-patch+json"


class Body(NamedTuple):
    content: bytes
    media_type: str

    def value(self) -> Any:
        return (_parse_yaml if self.media_type.endswith("yaml") else _parse_json)(self.content)

    def object(self) -> dict[str, Any]:
        if not isinstance(document := self.value(), dict):
            raise BadRequest("the body must be a JSON object")
        return document


async def read_body(request: Request, limit: int = MAX_BYTES) -> Body:
    """Refused as it passes the limit, not once it is all in memory."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > limit):
        raise too_large()
    body = bytearray()
    try:
        async for chunk in request.stream():
            if len(body) + len(chunk) > limit:
                raise too_large()
            body += chunk
    except ClientDisconnect:
        raise BadRequest("the body was cut short") from None
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "PATCH" and media_type not in (MERGE_PATCH, JSON_PATCH):
        unsupported = "server-side apply" if "apply-patch" in media_type else "this type of patch"
        advice = f"send {MERGE_PATCH} or {JSON_PATCH} (kubectl: --type merge or --type json)"
        raise UnsupportedMediaType(f"{unsupported} is not supported; {advice}")
    if body and media_type.endswith(("protobuf", "cbor")):
        raise UnsupportedMediaType("the body must be application/json or application/yaml")
    return Body(bytes(body), media_type)


def _parse_yaml(body: bytes) -> Any:
    try:
        found = [*itertools.islice(documents_in(body.decode("utf-8-sig")), 2)]
    except UnicodeDecodeError:
        raise BadRequest("the body is not UTF-8") from None
    if len(found) != 1:
        raise BadRequest("the body must be one YAML document")
    if isinstance(document := found[0], Lost):
        raise BadRequest(f"the body, at line {document.position.line}: {document.message}", code=document.code)
    for flaw in document.flaws:
        raise BadRequest(flaw.message, code=flaw.code, field=render(flaw.path))
    for flaw in (each for each in document.ambiguities if each.code == LEADING_ZERO):
        raise BadRequest(SECRET_LEADING_ZERO, code=flaw.code, field=render(flaw.path))
    return document.value


def _parse_json(body: bytes) -> Any:
    try:
        return json.loads(body, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise BadRequest(f"the body is not JSON, at line {error.lineno} column {error.colno}") from None
    except ValueError:
        raise BadRequest("the body is not UTF-8, or holds a number of thousands of digits") from None
    except RecursionError:
        raise too_deep() from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise BadRequest(f"the body repeats the key {quote(repeated)}", code="repeated-key")
    return mapping


def _refuse_constant(name: str) -> NoReturn:
    raise BadRequest(f"the body is not JSON: it holds {name}")


def addressed(document: dict[str, Any], access: Access, api_version: str) -> dict[str, Any]:
    """The document with the kind, namespace and name that the URL decides. It may not say otherwise."""
    assert access.kind
    metadata = {} if document.get("metadata") is None else document["metadata"]
    if not isinstance(metadata, dict):
        return document  # decoding says what is wrong with it
    top = {"apiVersion": api_version, "kind": access.kind.kind}
    identity = {"namespace": access.namespace} | ({"name": access.name} if access.name else {})
    for prefix, given, decided in (("", document, top), ("metadata.", metadata, identity)):
        for key, value in decided.items():
            if given.get(key) not in (None, "", value):
                says = "none" if value is None else quote(value)
                raise BadRequest(f"disagrees with the URL, which says {says}", field=prefix + key)
    return document | top | {"metadata": metadata | identity}
