"""What a type annotation means in a document, and the constraints on it."""

from api_types._shape._annotations import Json, fields_of, record_of, shape_of
from api_types._shape._classes import class_list, is_declared, secret, type_hints
from api_types._shape._constraints import DNS_LABEL, Constraint, DnsLabel, Length, Pattern, Range, Refusal
from api_types._shape._field_constraints import AtLeastOne, AtMostOne, Distinct, ExactlyOne, verify
from api_types._shape._formats import FORMATS, Format
from api_types._shape._markers import constraints_of, flatten_markers
from api_types._shape._once import once
from api_types._shape._pydantic import (
    PARTS,
    CoreSchema,
    core_schema,
    document_key,
    input_paths,
    is_model,
    is_schema,
    is_secret,
    plain_class,
)
from api_types._shape._quantity import Quantity, amount_of, format_amount
from api_types._shape._shapes import (
    REQUIRED,
    AnyOf,
    Choice,
    Computed,
    Constrained,
    Described,
    Either,
    Field,
    FreeJson,
    Items,
    Map,
    Model,
    Nullable,
    Record,
    Row,
    Scalar,
    Sealed,
    Shape,
    Variants,
    bare,
)
from api_types._shape._values import (
    at,
    child,
    differences,
    drop_secrets,
    find,
    hidden_depth,
    passwords_in,
    plain,
    same,
    unchanged,
)
from api_types._shape._walking import all_fields, all_shapes, alternatives, parts, shape_under, shapes_at
