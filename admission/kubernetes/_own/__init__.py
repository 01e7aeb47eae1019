"""Kubernetes' own kinds, such as Deployment, as definitions that are checked like those of CRDs."""

from admission.kubernetes._own._definitions import own_definitions
from admission.kubernetes._own._updates import immutable_parts
