"""A controller. It starts a Cluster's machines, reports them in the status, and stops them before the Cluster goes."""

import contextlib
from typing import Protocol

from admission import ControlPlane, Identity
from fault import Conflict, Gone, NotFound

from .kinds import Cluster

FINALIZER = "db.example.com/machines"
ME = Identity("cluster-controller", groups=["controllers", "staff"])


class Cloud(Protocol):
    def scale(self, host: str, nodes: int) -> None:
        """Make it so that just this many machines run. Doing it twice does no harm."""


def reconcile(plane: ControlPlane, cloud: Cloud, cluster: Cluster) -> None:
    """Take one step. Each write causes an event, which leads to the next."""
    metadata, others = cluster.metadata, [each for each in cluster.metadata.finalizers if each != FINALIZER]
    if metadata.deletion_timestamp:
        if FINALIZER in metadata.finalizers:
            cloud.scale(cluster.spec.host, 0)
            plane.update(cluster.patch({"metadata": {"finalizers": others}}), identity=ME)
    elif FINALIZER not in metadata.finalizers:
        plane.update(cluster.patch({"metadata": {"finalizers": [*others, FINALIZER]}}), identity=ME)
    elif cluster.status is None or cluster.status.ready_nodes != cluster.spec.nodes:
        cloud.scale(cluster.spec.host, cluster.spec.nodes)
        plane.update_status(cluster.patch({"status": {"ready_nodes": cluster.spec.nodes}}), identity=ME)


def run(plane: ControlPlane, cloud: Cloud, timeout: float | None = None) -> None:
    while True:
        with contextlib.suppress(Gone):  # it fell too far behind, so it starts again from the current objects
            for event in plane.watch(Cluster, timeout=timeout):
                with contextlib.suppress(Conflict, NotFound):  # the Cluster has changed, so another event follows
                    if event.type != "DELETED":
                        reconcile(plane, cloud, event.object)
            return
