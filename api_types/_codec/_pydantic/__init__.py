"""Pydantic models as field types. It is imported when the first model is met.

A model may hold attrs classes and dataclasses, so each entry takes the functions that convert those.
"""

from api_types._codec._pydantic._decode import decode_model
from api_types._codec._pydantic._encode import encode_model, encode_value
from api_types._codec._pydantic._schema import InputGenerator, model_schema
from api_types._codec._pydantic._sealing import seal
