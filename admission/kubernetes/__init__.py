"""What connects the library to Kubernetes."""

from admission.kubernetes._export import crd_for

__all__ = ["crd_for"]
