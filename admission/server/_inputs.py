"""What a request says: its query and its body. Whatever is wrong with them is the caller's mistake."""

import json
import re
from typing import Any, NoReturn

from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request

from admission.server._access import Access
from admission.server._responses import MethodNotAllowed, UnsupportedMediaType
from api_types._internal import MAX_BYTES, too_deep, too_large
from fault import BadRequest
from fault._wording import quote

MERGE_PATCH = "application/merge-patch+json"


async def read_body(request: Request) -> bytes:
    """Refused as it passes the limit, not once it is all in memory."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > MAX_BYTES):
        raise too_large()
    body = bytearray()
    try:
        async for chunk in request.stream():
            if len(body) + len(chunk) > MAX_BYTES:
                raise too_large()
            body += chunk
    except ClientDisconnect:
        raise BadRequest("the body was cut short") from None
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "PATCH" and media_type != MERGE_PATCH:
        raise UnsupportedMediaType(f"the only patch type that is supported is {MERGE_PATCH} (kubectl: --type merge)")
    if body and media_type.endswith(("yaml", "protobuf", "cbor")):
        raise UnsupportedMediaType("the only type of body that is supported is application/json")
    return bytes(body)


def parse_object(body: bytes) -> dict[str, Any]:
    try:
        document = json.loads(body, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise BadRequest(f"the body is not JSON, at line {error.lineno} column {error.colno}") from None
    except ValueError:
        raise BadRequest("the body is not UTF-8, or holds a number of thousands of digits") from None
    except RecursionError:
        raise too_deep() from None
    if not isinstance(document, dict):
        raise BadRequest("the body must be a JSON object")
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        seen: set[str] = set()
        repeated = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
        raise BadRequest(f"the body repeats the key {quote(repeated)}", code="repeated-key")
    return mapping


def _refuse_constant(name: str) -> NoReturn:
    raise BadRequest(f"the body is not JSON: it holds {name}")


def addressed(document: dict[str, Any], access: Access) -> dict[str, Any]:
    """The document with the kind, namespace and name that the URL decides. It may not say otherwise."""
    assert access.kind
    metadata = {} if document.get("metadata") is None else document["metadata"]
    if not isinstance(metadata, dict):
        return document  # decoding says what is wrong with it
    top = {"apiVersion": access.kind.api_version, "kind": access.kind.kind}
    identity = {"namespace": access.namespace} | ({"name": access.name} if access.name else {})
    for prefix, given, decided in (("", document, top), ("metadata.", metadata, identity)):
        for key, value in decided.items():
            if given.get(key) not in (None, "", value):
                says = "none" if value is None else quote(value)
                raise BadRequest(f"disagrees with the URL, which says {says}", field=prefix + key)
    return document | top | {"metadata": metadata | identity}


def is_dry_run(query: QueryParams, options: dict[str, Any]) -> bool:
    """Anything doubtful is refused, since the other reading would make a real write."""
    for key in (*query, *options):
        if key != "dryRun" and re.sub(r"[-_]", "", key.lower()) == "dryrun":
            raise BadRequest(f"unknown parameter {quote(key)}; did you mean dryRun=All?")
    in_body = options.get("dryRun")
    values = [*query.getlist("dryRun"), *(in_body if isinstance(in_body, list) else [] if in_body is None else [None])]
    if any(value != "All" for value in values):
        raise BadRequest('dryRun must be All, or in a body ["All"]')
    return bool(values)


def preconditions(options: dict[str, Any]) -> tuple[str | None, str | None]:
    """The resourceVersion and uid that a delete's options ask for."""
    given = {} if options.get("preconditions") is None else options["preconditions"]
    fits = isinstance(given, dict) and given.keys() <= {"resourceVersion", "uid"}
    if not fits or not all(isinstance(value, str | None) for value in given.values()):
        raise BadRequest("may hold only the strings resourceVersion and uid", field="preconditions")
    return given.get("resourceVersion"), given.get("uid")


def list_options(query: QueryParams) -> dict[str, Any]:
    if query.get("watch", "") not in ("", "0", "false"):
        raise MethodNotAllowed("watch", advice="list again instead")
    if query.get("fieldSelector"):
        raise BadRequest("fieldSelector is not supported; use labelSelector", code="not-supported")
    if not re.fullmatch(r"[0-9]{0,18}", limit := query.get("limit", "")):
        raise BadRequest("limit must be a whole number")
    labels = ",".join(filter(None, query.getlist("labelSelector")))
    return {"labels": labels, "limit": int(limit or 0) or None, "after": query.get("continue")}
