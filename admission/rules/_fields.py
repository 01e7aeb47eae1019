"""Rules on the fields of one object."""

import json
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any

from admission._core import Mutating, Operation, Request, Validating
from admission.rules._options import WRITES, Message, operations_for, rule_name
from api_types import FieldPath, Resource, checked_defaults
from fault import Fault, Invalid


class Defaults(Mutating):
    """Fills in each value of a merge patch where the object has none. An empty list or map counts as none."""

    def __init__(
        self,
        kind: type[Resource],
        patch: Mapping[str, Any],
        *,
        name: str | None = None,
        operations: Collection[Operation] | None = None,
    ) -> None:
        self._patch = checked_defaults(kind, patch)
        self.name, self.kinds = name or rule_name(kind, "defaults"), (kind,)
        self.operations = operations_for(self.name, operations, WRITES)

    def mutate(self, request: Request[Resource]) -> Resource:
        return self.fill(request.object)

    def fill(self, obj: Resource) -> Resource:
        missing = _missing(self._patch, obj.to_dict())
        return obj.patch(missing) if missing else obj


def _missing(defaults: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    missing = {}
    for key, default in defaults.items():
        if document.get(key) is None:
            missing[key] = default
        elif (
            isinstance(default, dict) and isinstance(document[key], dict) and (gaps := _missing(default, document[key]))
        ):
            missing[key] = gaps
    return missing


class Immutable(Validating):
    """Refuses an update that sets, changes or removes the value at `path`. The message includes `reason`.

    If the stored object has no value there, it may take the one that `Defaults` fills in.
    """

    def __init__(
        self,
        kind: type[Resource],
        path: str,
        *,
        reason: str = "",
        name: str | None = None,
        operations: Collection[Operation] | None = None,
        message: str | None = None,
    ) -> None:
        self._path, self._reason = FieldPath(kind, path), reason and f" ({reason})"
        self.name, self.kinds = name or rule_name(kind, "immutable", path), (kind,)
        self.operations = operations_for(self.name, operations, [Operation.UPDATE], [path])
        self._message = Message(self.name, message)

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        old, new = self._values(request.old), self._values(request.object)
        changed = [path for path in old | new if old.get(path) != new.get(path)]
        defaulted = self._values(_with_defaults(request)) if changed else {}
        refused = (path for path in changed if defaulted.get(path) != new.get(path))
        for field in dict.fromkeys(map(self._path.field, refused)):
            usual = f"is immutable{self._reason}; keep it, or create another {request.gvk.kind}"
            yield Invalid(self._message.format(usual), code="immutable", field=field)

    def _values(self, obj: Resource | None) -> dict[tuple[str | int, ...], Hashable]:
        return {each.path: each.identity for each in self._path.values(obj)}


def _with_defaults(request: Request[Resource]) -> Resource | None:
    old = request.old
    for each in request.admissions:
        old = each.fill(old) if old is not None and isinstance(each, Defaults) else old
    return old


class MaxSize(Validating):
    """Limits the value at `path` to `limit` bytes of compact UTF-8 JSON, or not at all if that is None.

    A `message` may use `{limit}` and `{size}`.
    """

    def __init__(
        self,
        kind: type[Resource],
        path: str,
        limit: int | None,
        *,
        name: str | None = None,
        operations: Collection[Operation] | None = None,
        message: str | None = None,
    ) -> None:
        self._path, self._limit = FieldPath(kind, path), limit
        self.name, self.kinds = name or rule_name(kind, "size", path), (kind,)
        if limit is not None and limit < 0:
            raise ValueError(f"the limit of {self.name} must be 0 or more; for no limit, pass None")
        self.operations = operations_for(self.name, operations, WRITES, [path])
        self._message = Message(self.name, message, "limit", "size")

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        if self._limit is None:
            return
        for each in self._path.values(request.object):
            text = json.dumps(each.json, ensure_ascii=False, separators=(",", ":"))
            if (size := len(text.encode(errors="surrogatepass"))) > self._limit:
                usual = f"is {size} bytes as JSON, and may be at most {self._limit}; pass large data by reference"
                message = self._message.format(usual, limit=self._limit, size=size)
                yield Invalid(message, code="too-large", field=each.field)
