"""Decoding, encoding and checking the values of a shape, and exporting its schema."""

from api_types._codec._alterations import Alteration, alterations, as_given
from api_types._codec._check import check_for
from api_types._codec._convert import decode_as, decoder_for, encode, is_valid
from api_types._codec._hooks import string
from api_types._codec._problems import Mismatch, PartlyDecoded, Problem, crashed, json_type_of, must_be
from api_types._codec._repair import repair
from api_types._codec._schema import (
    UNIQUE_BY,
    InputSchemaWriter,
    Schema,
    SchemaWriter,
    constrain_schema,
    or_null,
    when_equal,
)
