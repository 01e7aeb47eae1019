"""Ready-made rules for any kind, and decorators for your own.

A rule is named after its kind and field, unless you pass `name=`.
"""

from admission._declared import Validate, integrity
from admission.rules._cedar import Cedar, parse_schema as parse_schema
from admission.rules._cedar_guard import excess as excess
from admission.rules._cedar_statements import Statement as Statement, statements as statements
from admission.rules._cel_rule import Cel
from admission.rules._decorators import gate, mutator, validator
from admission.rules._fields import Defaults, Immutable, MaxSize
from admission.rules._quota import Quota
from admission.rules._sum import Sum
from admission.rules._unique import Unique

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
