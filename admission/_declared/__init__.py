"""The rules that follow from what kinds declare: their constraints and their references."""

from admission._declared._pipeline_for import (
    Validate,
    enforced_names,
    integrity,
    pipeline_for,
    wired,
    with_declared_rules,
)
from admission._declared._protection import DeletionProtection
from admission._declared._relation import Relation, relations
from admission._declared._validity import ReferenceValidity
