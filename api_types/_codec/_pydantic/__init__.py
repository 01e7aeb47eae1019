"""Pydantic models as field types. It is imported when the first model is met."""

from api_types._codec._pydantic._decode import decode_model
from api_types._codec._pydantic._encode import encode_model
from api_types._codec._pydantic._input_schema import InputGenerator
from api_types._codec._pydantic._schema import model_schema
