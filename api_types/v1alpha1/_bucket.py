from typing import Annotated

import attrs

from api_types import Distinct, DnsLabel, Reference, Resource
from api_types.v1alpha1._base import API_VERSION, ByteCount


@attrs.frozen(kw_only=True)
class Prefix:
    name: DnsLabel
    owner: DnsLabel | None = None


@attrs.frozen(kw_only=True)
class BucketSpec:
    prefixes: Annotated[tuple[Prefix, ...], Distinct("name")] = ()
    max_object_bytes: ByteCount | None = None


@attrs.frozen(kw_only=True)
class Bucket(Resource):
    """Object storage, divided into prefixes."""

    api_version = API_VERSION
    references = (Reference("spec.prefixes[].owner", to="Function", may_dangle=True, protects=False),)

    spec: BucketSpec
