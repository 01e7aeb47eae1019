"""Lists in a stable order, filtered by label and cut into pages."""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator

from admission._storage._abilities import change_log_of
from admission._storage._failures import failing_as_store
from admission._storage._index import sort_key
from admission._storage._log import ChangeLog
from admission._storage._protocols import Labels, SortKey, Store
from admission._storage._reads import Reads
from api_types._internal import R, Selector, Unreadable
from fault import BadRequest, Gone

_BATCH = 500
_MOST_LABELS, _MOST_VALUES = 4, 50  # for a store to filter by; the rest of a selector is applied afterwards


class Page(list[R]):
    """Objects in order of namespace and name. If more follow, pass `next` as `after=` to get them."""

    next: str | None = None
    version: str | None = None
    """The version from which to watch after this list, the same on every page. None if the store cannot be watched."""


def scan(
    reads: Reads, kind: type[R], namespace: str | None, after: SortKey | None, batch: int, labels: Labels = ()
) -> Iterator[R]:
    """Every object past `after`, in order, read `batch` at a time. It may leave out those that lack `labels`."""
    while objects := reads.page(kind, namespace, after, batch, labels):
        yield from objects
        if len(objects) < batch:
            return
        after = sort_key(objects[-1])


def namespaces_in(store: Store, kind: type[R]) -> list[str]:
    """Those that hold an object of `kind`, in order. If the store can page, one row of each is read."""
    reads, found = Reads(store, lenient=True), list[str]()
    # A space sorts before every character that a namespace may have.
    while first := reads.page(kind, None, (f"{found[-1]} ", "") if found else None, 1):
        found.append(sort_key(first[0])[0])
    return found


def read_page(
    store: Store,
    kind: type[R],
    namespace: str | None,
    selector: Selector,
    limit: int | None = None,
    after: str | None = None,
) -> Page[R]:
    if limit is not None and limit < 1:
        raise BadRequest("a limit must be at least 1")
    place, version = _read_token(after) if after else (None, None)
    reads, log = Reads(store), change_log_of(store)
    if log is not None and version is None:
        with failing_as_store():
            version = log.version()
    labels = [each for each in selector.labels.required if len(each[1]) <= _MOST_VALUES][:_MOST_LABELS]
    everything: Iterable[R]
    if selector.name is not None and place is None and (namespace or not kind.namespaced):
        everything = [] if (named := reads.get(kind, namespace, selector.name)) is None else [named]
    elif limit is None and place is None:
        everything = sorted(reads.candidates(kind, namespace, labels), key=sort_key)  # one read, so one moment
    else:
        batch = min(limit + 1, _BATCH) if limit and selector.is_empty else _BATCH
        everything = scan(reads, kind, namespace, place, batch, labels)
    matching = (obj for obj in everything if selector.matches(obj.metadata))
    found = Page(itertools.islice(matching, limit and min(limit, 1 << 62)))
    if next(matching, None) is not None:
        token = [*sort_key(found[-1]), *([] if version is None else [version])]
        found.next = base64.urlsafe_b64encode(json.dumps(token).encode()).decode()
    elif log is not None and version is not None and place is None:
        version = _catch_up(found, log, kind, namespace, selector, version, limit)
    found.version = None if version is None else str(version)
    return found


def _catch_up(
    page: Page[R],
    log: ChangeLog,
    kind: type[R],
    namespace: str | None,
    selector: Selector,
    version: int,
    limit: int | None,
) -> int:
    """Apply what was committed while the page was read, so that it shows exactly one version, which is returned."""
    changed: dict[SortKey, R | None] = {}
    with failing_as_store():
        reached, newest, is_behind = version, log.version(), True
    while is_behind:
        try:
            with failing_as_store():
                events, reached = log.read([kind], before := reached, _BATCH)
        except (Gone, Unreadable):
            return version  # a watch will meet the same
        for each in (each for each in events if namespace in (None, each.object.metadata.namespace)):
            is_listed = each.type != "DELETED" and selector.matches(each.object.metadata)
            changed[sort_key(each.object)] = each.object if is_listed else None
        is_behind = before < reached < newest
    if changed:
        latest = {sort_key(obj): obj for obj in page} | changed
        now = sorted((obj for obj in latest.values() if obj is not None), key=sort_key)
        if limit and len(now) > limit:
            return version
        page[:] = now
    return reached


def _read_token(token: str) -> tuple[SortKey, int | None]:
    try:
        match json.loads(base64.urlsafe_b64decode(token)):
            case [str(namespace), str(name)] if (namespace + name).encode():
                return (namespace, name), None
            case [str(namespace), str(name), int(version)] if (namespace + name).encode() and 0 <= version < 1 << 62:
                return (namespace, name), version
    except (ValueError, RecursionError):
        pass
    raise BadRequest("this is not a token from an earlier page", code="invalid-token")
