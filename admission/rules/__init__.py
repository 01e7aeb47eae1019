"""Ready-made rules for any kind, and decorators for your own.

A rule is named after its kind and field, unless you pass `name=`.
"""

from admission.rules._cedar import Cedar, parse_schema as parse_schema
from admission.rules._cedar_guard import excess as excess
from admission.rules._cedar_statements import Statement as Statement, statements as statements
from admission.rules._cel_rule import Cel
from admission.rules._decorators import gate, mutator, validator
from admission.rules._defaults import Defaults
from admission.rules._fields import Immutable, MaxSize
from admission.rules._integrity import integrity
from admission.rules._pipeline_for import pipeline_for as pipeline_for, with_declared_rules as with_declared_rules
from admission.rules._protection import DeletionProtection as DeletionProtection
from admission.rules._quota import Quota
from admission.rules._relation import Relation as Relation, relations as relations
from admission.rules._sum import Sum
from admission.rules._unique import Unique
from admission.rules._validate import Validate
from admission.rules._validity import ReferenceValidity as ReferenceValidity

__all__ = [
    "Cedar",
    "Cel",
    "Defaults",
    "Immutable",
    "MaxSize",
    "Quota",
    "Sum",
    "Unique",
    "Validate",
    "gate",
    "integrity",
    "mutator",
    "validator",
]
