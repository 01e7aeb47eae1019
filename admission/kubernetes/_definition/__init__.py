"""CustomResourceDefinitions: what one says, and whether kube-apiserver would accept it."""

from admission.kubernetes._definition._checking import check_definition, check_header
from admission.kubernetes._definition._definition import UNTYPED, Definition, Served, priority
