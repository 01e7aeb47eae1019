"""The structural schema of a CRD, applied to plain JSON as kube-apiserver applies it."""

from admission.kubernetes._schema._export import json_schema_of
from admission.kubernetes._schema._metadata import metadata_problems, read_metadata
from admission.kubernetes._schema._node import Node
from admission.kubernetes._schema._pruning import Pruning, as_read
from admission.kubernetes._schema._rules import BadRule
from admission.kubernetes._schema._validation import ABSENT, Validation

__all__ = [
    "ABSENT",
    "BadRule",
    "Node",
    "Pruning",
    "Validation",
    "as_read",
    "json_schema_of",
    "metadata_problems",
    "read_metadata",
]
