"""Resources: how to declare a kind, and the strict codec between documents and frozen objects."""

from api_types._model import (
    GVK,
    Collection,
    Metadata,
    Reference,
    Resource,
    Sugar,
    SugarContext,
    index_terms,
    json_schema,
)
from api_types._shape import (
    AtLeastOne,
    AtMostOne,
    Constraint,
    Distinct,
    DnsLabel,
    ExactlyOne,
    Json,
    Length,
    Pattern,
    Range,
    secret,
)

__all__ = [
    "GVK",
    "AtLeastOne",
    "AtMostOne",
    "Collection",
    "Constraint",
    "Distinct",
    "DnsLabel",
    "ExactlyOne",
    "Json",
    "Length",
    "Metadata",
    "Pattern",
    "Range",
    "Reference",
    "Resource",
    "Sugar",
    "SugarContext",
    "index_terms",
    "json_schema",
    "secret",
]
