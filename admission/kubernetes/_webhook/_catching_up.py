"""Waiting until the cache has what the API server had a moment ago."""

from admission.kubernetes._webhook._ledger import Ledger
from admission.kubernetes._webhook._live import Live
from admission.kubernetes._webhook._objects import version
from admission.kubernetes._webhook._reads import Get, Read
from admission.kubernetes._webhook._refusals import Busy


def catch_up(ledger: Ledger, live: Live, read: Read, deadline: float) -> None:
    """For the objects that `read` may concern. Raises Busy at the deadline."""
    mirror, name = ledger[read.kind], read.name if isinstance(read, Get) else None
    versions, position = live.versions(read.kind, read.namespace, name) if name != "" else ({}, 0)
    newest = max(versions.values(), default=0)

    def has_deleted(place: tuple[str | None, str]) -> bool:
        return place not in versions and 0 < version(mirror.cached(place)) <= position

    if not ledger.wait_for(lambda: mirror.cache.position >= newest, deadline):
        raise _behind(read)
    with ledger.lock:
        listed = mirror.cache.index.list(read.kind, read.namespace) if name is None else ()
        places = [(read.namespace, name)] if name else [(obj.metadata.namespace, obj.metadata.name) for obj in listed]
        gone = [*filter(has_deleted, places)]
    if not ledger.wait_for(lambda: not any(map(has_deleted, gone)), deadline):
        raise _behind(read)


def _behind(read: Read) -> Busy:
    return Busy(f"the webhook's watch of {read.kind.plural} is behind; try again", code="watch-behind")
