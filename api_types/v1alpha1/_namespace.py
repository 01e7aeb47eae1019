from typing import Literal

import attrs

from api_types import Resource
from api_types.v1alpha1._base import API_VERSION, Auth


@attrs.frozen(kw_only=True)
class EdgeDefaults:
    auth: Auth | None = None


@attrs.frozen(kw_only=True)
class NamespaceSpec:
    default_exposure: Literal["implicit", "explicit"] | None = None
    edge_defaults: EdgeDefaults | None = None


@attrs.frozen(kw_only=True)
class Namespace(Resource):
    """Defaults for one namespace. A namespace need not have one to be used."""

    api_version = API_VERSION
    namespaced = False

    spec: NamespaceSpec
