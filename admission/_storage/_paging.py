"""Lists in a stable order, filtered by label and cut into pages."""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping

from admission._storage._index import ObjectIndex, sort_key
from admission._storage._protocols import SortKey, Store, SupportsPage, supports
from admission._storage._session import store_failure
from api_types._internal import LabelSelector, R
from fault import BadRequest

_BATCH = 500


class Page(list[R]):
    """Objects in order of namespace and name. If more follow, pass `next` as `after=` to get them."""

    next: str | None = None


def scan(
    store: Store, kind: type[R], namespace: str | None, after: SortKey | None = None, batch: int | None = _BATCH
) -> Iterator[R]:
    """Every object past `after`, in order. If the store can page, `batch` are read at a time; None reads all."""
    try:
        pages = store if batch and supports(store, SupportsPage) else ObjectIndex(store.list(kind, namespace))
        batch = batch or _BATCH
        while objects := list(pages.page(kind, namespace, after, batch)):
            yield from objects
            if len(objects) < batch:
                return
            after = sort_key(objects[-1])
    except Exception as error:
        failure = store_failure(error)
        raise failure from failure.__cause__


def read_page(
    store: Store,
    kind: type[R],
    namespace: str | None,
    labels: str | Mapping[str, str],
    limit: int | None,
    after: str | None,
) -> Page[R]:
    if limit is not None and limit < 1:
        raise BadRequest("a limit must be at least 1")
    selector = LabelSelector(labels)
    batch = limit and (_BATCH if labels else min(limit + 1, _BATCH))
    everything = scan(store, kind, namespace, _read_token(after) if after else None, batch)
    matching: Iterable[R] = (obj for obj in everything if selector.matches(obj.metadata.labels))
    found = Page(itertools.islice(matching, limit and min(limit, 1 << 62)))
    if next(iter(matching), None) is not None:
        found.next = base64.urlsafe_b64encode(json.dumps(sort_key(found[-1])).encode()).decode()
    return found


def _read_token(token: str) -> SortKey:
    try:
        match json.loads(base64.urlsafe_b64decode(token)):
            case [str(namespace), str(name)] if (namespace + name).encode():
                return namespace, name
    except (ValueError, RecursionError):
        pass
    raise BadRequest("this is not a token from an earlier page", code="invalid-token")
