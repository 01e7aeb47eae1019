"""Rules on one field of one object."""

from collections.abc import Iterator

from admission._core import Operation, Request, Validating, admissions_of
from admission.rules._defaults import Defaults
from admission.rules._naming import rule_name
from api_types import Resource
from api_types._internal import encode, find, json_size, kind_info, render, same
from fault import Fault, Invalid


class Immutable(Validating):
    """Refuses an update that sets, changes or removes the value at `path`. The message includes `reason`.

    If the stored object has no value there, it may take the one that `Defaults` fills in.
    """

    operations = (Operation.UPDATE,)

    def __init__(self, kind: type[Resource], path: str, *, reason: str = "", name: str | None = None) -> None:
        self._path, self._reason = kind_info(kind).path(path), reason and f" ({reason})"
        self.name, self.kinds = name or rule_name(kind, "immutable", path), (kind,)

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        old, new = dict(find(request.old, self._path)), dict(find(request.object, self._path))
        changed = [path for path in old | new if not same(old.get(path), new.get(path))]
        defaulted = dict(find(_with_defaults(request), self._path)) if changed else {}
        for path in changed:
            if not same(defaulted.get(path), new.get(path)):
                message = f"is immutable{self._reason}; keep it, or create another {request.gvk.kind}"
                yield Invalid(message, code="immutable", field=render(path))


def _with_defaults(request: Request[Resource]) -> Resource | None:
    old = request.old
    for each in request.admissions:
        old = each.fill(old) if old and isinstance(each, Defaults) else old
    return old


class MaxSize(Validating):
    """Limits the value at `path` to `limit` bytes of compact UTF-8 JSON. A limit of 0 or less turns it off."""

    def __init__(self, kind: type[Resource], path: str, limit: int, *, name: str | None = None) -> None:
        self._path, self._limit = kind_info(kind).path(path), limit
        self.name, self.kinds = name or rule_name(kind, "size", path), (kind,)

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        for path, value in find(request.object, self._path) if self._limit > 0 else ():
            if (size := json_size(encode(value))) > self._limit:
                message = f"is {size} bytes as JSON, and may be at most {self._limit}; pass large data by reference"
                yield Invalid(message, code="too-large", field=render(path))
