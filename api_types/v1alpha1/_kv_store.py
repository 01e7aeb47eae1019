from typing import Annotated

import attrs

from api_types import Distinct, DnsLabel, Reference, Resource
from api_types.v1alpha1._base import API_VERSION, ByteCount, Status


@attrs.frozen(kw_only=True)
class Table:
    name: DnsLabel
    owner: DnsLabel | None = None


@attrs.frozen(kw_only=True)
class KVStoreSpec:
    tables: Annotated[tuple[Table, ...], Distinct("name")] = ()
    max_value_bytes: ByteCount | None = None
    max_key_bytes: ByteCount | None = None


@attrs.frozen(kw_only=True)
class KVStore(Resource):
    """A key-value store, divided into tables."""

    api_version = API_VERSION
    references = (Reference("spec.tables[].owner", to="Function", may_dangle=True, protects=False),)

    spec: KVStoreSpec
    status: Status | None = None
