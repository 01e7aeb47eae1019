"""What a request asks for beside its object, in its query or in the body of a delete."""

import random
import re
from typing import Any, NamedTuple, TypedDict

from starlette.datastructures import QueryParams
from starlette.requests import Request

from admission.server._responses import VersionTooLarge
from api_types._internal import Selector
from fault import BadRequest, Gone, Invalid
from fault._wording import hint, quote

_POLICIES = ("Background", "Foreground", "Orphan")
_OF_ANY_DELETE = ("dryRun", "propagationPolicy", "orphanDependents", "gracePeriodSeconds")
_OF_DELETE_ALL = (*_OF_ANY_DELETE, "labelSelector", "fieldSelector", "timeout", "timeoutSeconds", "pretty")
_USUAL_WATCH = (1800, 3600)  # seconds; spread out, so that watchers do not all come back at once


class Selection(TypedDict):
    labels: str
    fields: str


class Paging(TypedDict):
    limit: int | None
    after: str | None


class WatchOptions(NamedTuple):
    after: str | None
    """None is now."""
    seconds: int
    bookmarks: bool
    initial_events: bool
    marks_their_end: bool


def selection(query: QueryParams) -> Selection:
    labels, fields = (",".join(filter(None, query.getlist(name))) for name in ("labelSelector", "fieldSelector"))
    Selector(labels, fields)  # to refuse a bad one before a watch has begun
    return {"labels": labels, "fields": fields}


def paging(query: QueryParams) -> Paging:
    if query.get("sendInitialEvents"):
        raise Invalid("is only for a watch", field="sendInitialEvents")
    return {"limit": _number(query, "limit") or None, "after": query.get("continue")}


def require_version(query: QueryParams, listed: str | None) -> None:
    """Refuse a list that is older than its `resourceVersion` allows or, if that is to be exact, newer."""
    if listed is None:
        return
    if (match := query.get("resourceVersionMatch", "")) not in ("", "NotOlderThan", "Exact"):
        raise Invalid("must be NotOlderThan or Exact", field="resourceVersionMatch")
    if (asked := _version(query)) > int(listed):
        raise VersionTooLarge(f"Too large resource version: {asked}, current: {listed}")
    if match == "Exact" and asked != int(listed):
        raise Gone(f"only the current version can be listed, and that is not {asked}")


def is_watch(request: Request) -> bool:
    return request.method == "GET" and _flag(request.query_params, "watch")


def watch_options(query: QueryParams) -> WatchOptions:
    after, is_explicit = _version(query), bool(query.get("sendInitialEvents"))
    if query.get("resourceVersionMatch", "") != ("NotOlderThan" if is_explicit else ""):
        raise Invalid("must be NotOlderThan with sendInitialEvents, and left out without", field="resourceVersionMatch")
    bookmarks, asked_for = _flag(query, "allowWatchBookmarks"), _flag(query, "sendInitialEvents")
    return WatchOptions(
        after=str(after) if after else None,
        seconds=_number(query, "timeoutSeconds") or random.randint(*_USUAL_WATCH),
        bookmarks=bookmarks,
        initial_events=asked_for if is_explicit else not after,
        marks_their_end=asked_for and bookmarks,
    )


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


def orphans(query: QueryParams, options: dict[str, Any]) -> bool:
    """Whether a delete leaves the dependents. Foreground and Background are the same here: all go in one batch."""
    policies = [
        each for each in (*query.getlist("propagationPolicy"), options.get("propagationPolicy")) if each is not None
    ]
    if any(each not in _POLICIES for each in policies):
        raise Invalid("must be Background, Foreground or Orphan", field="propagationPolicy")
    if not isinstance(in_body := options.get("orphanDependents"), bool | None):
        raise Invalid("must be true or false", field="orphanDependents")
    in_query = _flag(query, "orphanDependents") if query.get("orphanDependents") else None
    wishes = {in_body, in_query, *(each == "Orphan" for each in policies)} - {None}
    if len(wishes) > 1:
        raise Invalid("is given more than once, with different meanings", field="propagationPolicy")
    return True in wishes


def refuse_unknown_to_delete_all(query: QueryParams, options: dict[str, Any]) -> None:
    """To pass over a misspelt selector, or a limit, would be to delete more than was meant."""
    in_body = [key for key, value in options.items() if value is not None]
    for given, known in ((query, _OF_DELETE_ALL), (in_body, (*_OF_ANY_DELETE, "apiVersion", "kind"))):
        for key in (key for key in given if key not in known):
            raise BadRequest(f"deleting a collection does not take {quote(key)} here{hint(key, known)}")


def _flag(query: QueryParams, name: str) -> bool:
    return query.get(name, "").lower() not in ("", "0", "false")


def _number(query: QueryParams, name: str, code: str | None = None) -> int:
    if not re.fullmatch(r"[0-9]{0,18}", text := query.get(name, "")):
        raise BadRequest(f"{name} must be a whole number, not {quote(text)}", code=code)
    return int(text or 0)


def _version(query: QueryParams) -> int:
    return _number(query, "resourceVersion", code="invalid-version")
