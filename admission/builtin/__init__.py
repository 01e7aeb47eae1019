"""The rules of the bundled kinds, most of which are built from `admission.rules`."""

from admission._core import Admission
from admission.builtin._cedar import DEFAULT_SCHEMA as DEFAULT_SCHEMA, PolicyValidity
from admission.builtin._gateway import gateway_admissions
from admission.builtin._links import LinkDeletionProtection, LinkValidity
from admission.builtin._resource_group import DefaultResourceGroup
from admission.builtin._runs import WorkflowRunContract, WorkflowRunPayload
from admission.builtin._stored_data import (
    BlobProber,
    BucketDeletionProtection,
    BucketQuota,
    KVProber,
    KVStoreDeletionProtection,
    KVStoreQuota,
    SitePrefixImmutable,
)
from admission.builtin._validate import Validate

__all__ = [
    "BlobProber",
    "BucketDeletionProtection",
    "BucketQuota",
    "DefaultResourceGroup",
    "KVProber",
    "KVStoreDeletionProtection",
    "KVStoreQuota",
    "LinkDeletionProtection",
    "LinkValidity",
    "PolicyValidity",
    "SitePrefixImmutable",
    "Validate",
    "WorkflowRunContract",
    "WorkflowRunPayload",
    "admissions",
    "gateway_admissions",
]


def admissions(
    max_kv_stores: int = 100,
    max_buckets: int = 100,
    max_run_input: int = 1 << 20,
    kv_prober: KVProber | None = None,
    blob_prober: BlobProber | None = None,
    *,
    cedar_schema: str = DEFAULT_SCHEMA,
) -> list[Admission]:
    """Return the twelve rules of the platform kinds, in order.

    Without a prober, stored data does not block a delete, but bindings still do.
    """
    return [
        DefaultResourceGroup(),
        Validate(),
        LinkValidity(),
        LinkDeletionProtection(),
        KVStoreQuota(max_kv_stores),
        KVStoreDeletionProtection(kv_prober),
        BucketQuota(max_buckets),
        BucketDeletionProtection(blob_prober),
        SitePrefixImmutable(),
        PolicyValidity(cedar_schema),
        WorkflowRunPayload(max_run_input),
        WorkflowRunContract(),
    ]
