"""The structural schema of a CRD, applied to plain JSON as kube-apiserver applies it."""

from admission.kubernetes._schema._formats import address_bits, has_format, is_cidr
from admission.kubernetes._schema._json_schema import json_schema_of
from admission.kubernetes._schema._metadata import label_problems, metadata_problems, read_metadata
from admission.kubernetes._schema._node import CHECKS, COMPLETIONS, OMITS_EMPTY, READ, RESOURCE_KEYS, Node
from admission.kubernetes._schema._pruning import Pruning, as_read
from admission.kubernetes._schema._rules import BadRule
from admission.kubernetes._schema._unmarshalling import Unmarshalling, zero_of
from admission.kubernetes._schema._validation import ABSENT, Validation
