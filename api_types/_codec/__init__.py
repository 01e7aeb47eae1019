"""Decoding, encoding and checking the values of a shape, and exporting its schema."""

from api_types._codec._check import check_for, crashed
from api_types._codec._decode import decode_as, decoder_for, patched_value, quick_decoder_for
from api_types._codec._encode import encode, term
from api_types._codec._generated import path_finder
from api_types._codec._input_schema import UNIQUE_BY, InputSchemaWriter
from api_types._codec._repair import repair
from api_types._codec._scalars import Mismatch, PartlyDecoded, Problem, json_type_of, must_be, string
from api_types._codec._schema import Schema, SchemaWriter, constrain_schema, is_valid, or_null, when_equal
