"""Resources and their kinds."""

from api_types._model._collection import Collection, Sugar, SugarContext
from api_types._model._graph import Graph, spell_cycle
from api_types._model._kind_info import UID, assemble, kind_info
from api_types._model._kind_schema import json_schema, kind_schema
from api_types._model._kinds import Kinds, index_terms, terms, total_at
from api_types._model._metadata import DEFAULT_NAMESPACE, LAST_APPLIED, SERVER_SET, Metadata
from api_types._model._mistakes import declared_attributes, holds_only
from api_types._model._reference import Mention, Reference
from api_types._model._resource import (
    GVK,
    Key,
    R,
    Resource,
    capped,
    describe,
    is_malformed_copy,
    key_of,
    same_kind,
    with_metadata,
    with_status,
)
from api_types._model._selector import LabelSelector

__all__ = [
    "DEFAULT_NAMESPACE",
    "GVK",
    "LAST_APPLIED",
    "SERVER_SET",
    "UID",
    "Collection",
    "Graph",
    "Key",
    "Kinds",
    "LabelSelector",
    "Mention",
    "Metadata",
    "R",
    "Reference",
    "Resource",
    "Sugar",
    "SugarContext",
    "assemble",
    "capped",
    "declared_attributes",
    "describe",
    "holds_only",
    "index_terms",
    "is_malformed_copy",
    "json_schema",
    "key_of",
    "kind_info",
    "kind_schema",
    "same_kind",
    "spell_cycle",
    "terms",
    "total_at",
    "with_metadata",
    "with_status",
]
