from typing import Annotated

import attrs

from api_types import Pattern, Resource
from api_types.v1alpha1._base import API_VERSION


@attrs.frozen(kw_only=True)
class PolicySpec:
    cedar: Annotated[str, Pattern(r"\s*\S[\s\S]*", "Cedar text, not blank")]


@attrs.frozen(kw_only=True)
class Policy(Resource):
    """Who may read and write which tables, in Cedar."""

    api_version = API_VERSION

    spec: PolicySpec
