"""Keeping a ledger in step with the cluster."""

import logging
import math
import threading
from collections.abc import Callable

from admission.kubernetes._webhook._api import Api, ApiError, path_of
from admission.kubernetes._webhook._ledger import Ledger
from admission.kubernetes._webhook._live import LiveCluster
from admission.kubernetes._webhook._mirror import Listing, Mirror
from admission.kubernetes._webhook._objects import decoded_or_stub, is_stub
from api_types import Resource
from api_types._internal import describe, key_of, provenance
from fault._wording import printable

_log = logging.getLogger("admission.webhook")
_WATCH_SECONDS = 60
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_OF_ONE_KIND = (403, 404, 500)
"""The answers for a kind that we may not list, that has no CRD, or whose conversion webhook is down."""


class Watcher:
    """Lists one kind and then watches it, until `stop` is set. After any failure it lists again."""

    def __init__(self, api: Api, ledger: Ledger, mirror: Mirror, stop: threading.Event) -> None:
        self._api, self._ledger, self._mirror, self._stop = api, ledger, mirror, stop
        self._path, self._pause = path_of(mirror.kind), _FIRST_PAUSE

    def run(self) -> None:
        while not self._stop.is_set():
            try:
                self._follow()
            except Exception as error:
                refusal = _reason(error) if isinstance(error, ApiError) and error.http_status in _OF_ONE_KIND else None
                if not self._stop.is_set() and (refusal is None or refusal != self._mirror.refusal):
                    which = "the writes that need it" if refusal else "writes"
                    _log.warning("cannot watch %s, so %s are refused: %s", self._path, which, _reason(error))
                with self._ledger.changing():
                    self._mirror.is_current, self._mirror.refusal = False, refusal
                self._stop.wait(self._pause)
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _follow(self) -> None:
        """Returns when it is time to list again."""
        ledger = self._ledger
        self._list()
        while not self._stop.is_set():
            began = ledger.clock()
            left = math.inf if ledger.is_complete(self._mirror) else ledger.tenure.quiet_from - began
            if left <= 0:
                return
            self._watch(math.ceil(min(left, _WATCH_SECONDS)))
            self._pause = _FIRST_PAUSE
            self._stop.wait(began + _FIRST_PAUSE - ledger.clock())  # a server that is stopping ends each one at once

    def _list(self) -> None:
        began, position, objects = self._ledger.clock(), 0, list[Resource]()
        for page in self._api.pages(self._path):
            position = int(page["metadata"]["resourceVersion"])
            objects += map(self._decode, page["items"] or ())
        listing = Listing(self._mirror.kind, objects, position, began)
        with self._ledger.changing():
            self._mirror.replace(listing)

    def _watch(self, seconds: int) -> None:
        cache = self._mirror.cache
        for event, document in self._api.watch(self._path, cache.position, seconds):
            if self._stop.is_set():
                return
            obj = None if event == "BOOKMARK" else self._decode(document)
            with self._ledger.changing():
                if obj is not None:
                    self._mirror.apply(obj, is_deleted=event == "DELETED")
                cache.position = int(document["metadata"]["resourceVersion"])

    def _decode(self, document: dict[str, object]) -> Resource:
        kind = self._mirror.kind  # in a list, Kubernetes' own objects do not say what they are
        if is_stub(obj := decoded_or_stub(kind, {"apiVersion": kind.api_version, "kind": kind.kind} | document)):
            reason = printable(provenance(obj).unreadable or "")
            _log.warning("%s does not fit its class, so rules that read it fail: %s", describe(key_of(obj)), reason)
        return obj


def expire_holds(ledger: Ledger, live: LiveCluster, lifetime: float) -> None:
    """Drop the holds of writes that failed after they were admitted. Nobody tells a webhook of those."""
    limit = ledger.clock() - lifetime
    for kind, namespace, name in {each.write.key for each in ledger.holds() if each.since < limit}:
        if ledger[kind].refusal:
            continue
        versions, _ = live.versions(kind, namespace, name)
        with ledger.changing():
            ledger[kind].expire((namespace, name), versions.get((namespace, name), 0), limit)


def repeat(work: Callable[[], object], seconds: float, stop: threading.Event, what: str) -> None:
    while not stop.is_set():
        try:
            work()
        except Exception as error:
            _log.warning("cannot %s: %s", what, _reason(error))
        stop.wait(seconds)


def _reason(error: Exception) -> str:
    return error.message if isinstance(error, ApiError) else type(error).__name__
