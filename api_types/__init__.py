"""Resources: how to declare a kind, and the strict codec between documents and frozen objects."""

from api_types._collection import Collection, Sugar, SugarContext
from api_types._constraints import (
    AtLeastOne,
    AtMostOne,
    Constraint,
    Distinct,
    DnsLabel,
    ExactlyOne,
    Length,
    Pattern,
    Range,
)
from api_types._fields import secret
from api_types._kinds import index_terms
from api_types._metadata import Metadata
from api_types._reference import Reference
from api_types._resource import GVK, Resource
from api_types._schema import json_schema
from api_types._shapes import Json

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
