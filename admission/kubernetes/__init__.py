"""Kubernetes' own rules without a cluster: CRDs as kinds, and policies as admissions. It needs its extra."""

from admission.kubernetes._cluster import Cluster, read_cluster as read_cluster
from admission.kubernetes._export import crd_for
from admission.kubernetes._kinds import own_kinds as own_kinds

__all__ = ["Cluster", "crd_for"]
