from collections.abc import Mapping

import attrs

from api_types import Resource
from api_types.v1alpha1._base import API_VERSION, VariableName


@attrs.frozen(kw_only=True)
class ConfigMapSpec:
    data: Mapping[VariableName, str] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class ConfigMap(Resource):
    """Environment variables for functions."""

    api_version = API_VERSION

    spec: ConfigMapSpec
