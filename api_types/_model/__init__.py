"""Resources and their kinds."""

from api_types._model._collection import Collection, Sugar, SugarContext
from api_types._model._envelope import envelope_of
from api_types._model._graph import Graph, spell_cycle
from api_types._model._kinds import UID, Kinds, field_path, index_terms, indexed_paths, terms
from api_types._model._metadata import DEFAULT_NAMESPACE, LAST_APPLIED, SERVER_SET, Metadata
from api_types._model._reference import Mention, Reference
from api_types._model._resource import GVK, Key, R, Resource, describe, key_of, salvage, with_metadata, with_status
from api_types._model._schema import SchemaWriter, json_schema
from api_types._model._selector import LabelSelector
from api_types._model._typed import decode_as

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
    "SchemaWriter",
    "Sugar",
    "SugarContext",
    "decode_as",
    "describe",
    "envelope_of",
    "field_path",
    "index_terms",
    "indexed_paths",
    "json_schema",
    "key_of",
    "salvage",
    "spell_cycle",
    "terms",
    "with_metadata",
    "with_status",
]
