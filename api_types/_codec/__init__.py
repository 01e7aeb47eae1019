"""Decoding, encoding and checking the values of a shape, and exporting its schema."""

from api_types._codec._check import check_for
from api_types._codec._decode import hook_for
from api_types._codec._scalars import INTEGERS, TIMESTAMP, Mismatch, Problem, must_be, string

__all__ = ["INTEGERS", "TIMESTAMP", "Mismatch", "Problem", "check_for", "hook_for", "must_be", "string"]
