"""Admissions for any kind. Each takes `name=`, and otherwise is named after its kind and field."""

from admission.rules._defaults import Defaults
from admission.rules._fields import Immutable, MaxSize
from admission.rules._functions import mutator, validator
from admission.rules._integrity import integrity
from admission.rules._quota import Quota
from admission.rules._unique import Unique

__all__ = ["Defaults", "Immutable", "MaxSize", "Quota", "Unique", "integrity", "mutator", "validator"]
