"""CustomResourceDefinitions: what one says, and whether kube-apiserver would accept it."""

from admission.kubernetes._definition._checking import check_definition, check_header
from admission.kubernetes._definition._definition import Definition, Served
from admission.kubernetes._definition._own import own_definitions

__all__ = ["Definition", "Served", "check_definition", "check_header", "own_definitions"]
