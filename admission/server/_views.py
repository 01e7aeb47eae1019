"""Objects as one caller sees them: in a version, with or without secrets, whole or as a table."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias

import attrs
from starlette.requests import Request

from admission._secrets import without_revealing_annotations
from api_types import Resource
from api_types._internal import EACH, Path, encode, find, kind_info, provenance, shapes_at
from fault import BadRequest, Internal

Document: TypeAlias = dict[str, Any]

_META = "meta.k8s.io/v1"
_AS_TABLE = {"as=Table", "v=v1", "g=meta.k8s.io"}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "y": 365 * 86_400}
# As kubectl shows an age: below so many of a unit, it is given in these units.
_AGES = (
    *((2, "m", "s"), (10, "m", "ms"), (3, "h", "m"), (8, "h", "hm")),
    *((2, "d", "h"), (8, "d", "dh"), (2, "y", "d"), (8, "y", "yd")),
)


@attrs.frozen
class View:
    kind: type[Resource]
    api_version: str
    secrets: bool

    def one(self, obj: Resource) -> Document:
        """Raises Internal, naming the version, if the object cannot be converted."""
        obj = obj if self.secrets else without_revealing_annotations(obj)
        if provenance(obj).unreadable:  # it was deleted by force, and only its metadata is known
            return self._typed(self.kind.kind, encode(obj.metadata))
        document = self._converted(obj)
        if obj.metadata.deletion_timestamp:
            document["metadata"]["deletionGracePeriodSeconds"] = 0
        return document

    def many(self, objects: Iterable[Resource], metadata: Document) -> Document:
        return self._typed(f"{self.kind.kind}List", metadata) | {"items": [*map(self.one, objects)]}

    def bookmark(self, metadata: Document) -> Document:
        return self._typed(self.kind.kind, metadata)

    def _typed(self, kind: str, metadata: Document) -> Document:
        return {"apiVersion": self.api_version, "kind": kind, "metadata": metadata}

    def _converted(self, obj: Resource) -> Document:
        if self.api_version == obj.api_version:
            return obj.to_dict(secrets=self.secrets)
        document = obj.to_dict(secrets=self.secrets, api_version=self.api_version)
        try:
            json.dumps(document, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise Internal(f"the conversion to {self.api_version} gave no JSON", code="conversion-failed") from error
        return document


@attrs.frozen
class TableView(View):
    """What `kubectl get` prints. No cell holds a secret, whoever asks."""

    include: str
    """How much of its object a row carries."""

    def one(self, obj: Resource) -> Document:
        return self.many([obj], {"resourceVersion": obj.metadata.resource_version})

    def many(self, objects: Iterable[Resource], metadata: Document) -> Document:
        columns = _columns(self.kind)
        types = {heading: _column_type(self.kind, path) for heading, path in columns.items()}
        return table(types, (self._row(obj, columns.values()) for obj in objects), metadata)

    def bookmark(self, metadata: Document) -> Document:
        return self.many([], metadata)

    def _row(self, obj: Resource, paths: Iterable[Path]) -> Document:
        harmless = without_revealing_annotations(obj)
        values = harmless.to_dict(secrets=False, stored=True) if paths and not provenance(obj).unreadable else {}
        cells = [obj.metadata.name, *(_cell(values, path) for path in paths), _age(obj.metadata.creation_timestamp)]
        if self.include == "Object":
            return {"cells": cells, "object": View.one(self, obj)}
        metadata = encode((obj if self.secrets else harmless).metadata)
        partial = {"apiVersion": _META, "kind": "PartialObjectMetadata", "metadata": metadata}
        return {"cells": cells, "object": partial if self.include == "Metadata" else None}


def view_for(request: Request, kind: type[Resource], api_version: str, secrets: bool) -> View:
    if request.method not in ("GET", "HEAD") or not wants_table(request):
        return View(kind, api_version, secrets)
    if (include := request.query_params.get("includeObject") or "Metadata") not in ("None", "Metadata", "Object"):
        raise BadRequest("includeObject must be None, Metadata or Object")
    return TableView(kind, api_version, secrets, include)


def wants_table(request: Request) -> bool:
    """Whether a table comes before plain JSON among the types that the caller accepts."""
    for accepted in request.headers.get("accept", "").replace(" ", "").split(","):
        media_type, *parameters = accepted.split(";")
        if media_type == "application/json" and _AS_TABLE.issubset(parameters):
            return True
        if media_type in ("application/json", "*/*") and not any(each.startswith("as=") for each in parameters):
            break
    return False


def table(types: Mapping[str, str], rows: Iterable[Document], metadata: Document) -> Document:
    """The cells of a row are the name, one for each of `types`, and the age."""
    columns = [("Name", "string", "name"), *((*each, "") for each in types.items()), ("Age", "date", "")]
    definitions = [
        {"name": heading, "type": json_type, "format": format, "description": "", "priority": 0}
        for heading, json_type, format in columns
    ]
    return {
        "apiVersion": _META,
        "kind": "Table",
        "metadata": metadata,
        "columnDefinitions": definitions,
        "rows": [*rows],
    }


def _columns(kind: type[Resource]) -> dict[str, Path]:
    info = kind_info(kind)
    return {heading: info.path(path) for heading, path in info.columns.items()}


def _column_type(kind: type[Resource], path: Path) -> str:
    types = {shape.json_type for shape in shapes_at(kind_info(kind).record, path, kind.kind)}
    return types.pop() if EACH not in path and types in ({"integer"}, {"number"}, {"boolean"}) else "string"


def _cell(document: Document, path: Path) -> Any:
    values = [value for _, value in find(document, path)]
    if len(values) == 1 and EACH not in path and not isinstance(values[0], dict | list):
        return values[0]
    return ",".join(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values) or None


def _age(created: datetime | None) -> str:
    if created is None:
        return "<unknown>"
    seconds = max(0, int((datetime.now(UTC) - created).total_seconds()))
    units = next((units for count, unit, units in _AGES if seconds < count * _SECONDS[unit]), "y")
    whole, rest = divmod(seconds, _SECONDS[units[0]])
    smaller = rest // _SECONDS[units[-1]]
    return f"{whole}{units[0]}{smaller}{units[-1]}" if smaller else f"{whole}{units[0]}"
