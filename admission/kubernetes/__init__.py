"""Check and export CRDs, run admission policies, and serve a webhook. Most of it needs the `kubernetes` extra."""

from typing import TYPE_CHECKING

from admission.kubernetes._export import crd_for
from admission.kubernetes._given import Given as Given
from admission.kubernetes._repository import Batch as Batch, Repository as Repository

if TYPE_CHECKING:
    from admission.kubernetes._cluster import Cluster, own_kinds as own_kinds, read_cluster as read_cluster
    from admission.kubernetes._webhook import Installation as Installation, create_webhook

__all__ = ["Cluster", "crd_for", "create_webhook"]


def __getattr__(name: str) -> object:
    """An export needs no extra, a cluster needs CEL, and only the webhook needs an HTTP server and a client."""
    if name in ("Cluster", "own_kinds", "read_cluster"):
        from admission.kubernetes import _cluster

        return getattr(_cluster, name)
    if name not in ("Installation", "create_webhook"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from admission.kubernetes import _webhook
    except ImportError as error:
        advice = "install the kubernetes and server extras: pip install '.[kubernetes,server]'"
        raise ImportError(f"the webhook needs {error.name}; {advice}", name=error.name) from None
    return getattr(_webhook, name)
