from admission._core import Mutating, Request
from api_types import Resource
from api_types.v1alpha1 import KINDS


class DefaultResourceGroup(Mutating):
    """A missing `metadata.resourceGroup` keeps its old value, or else becomes `default`."""

    name = "default-resource-group"
    kinds = tuple(kind for kind in KINDS if kind.namespaced)

    def mutate(self, request: Request[Resource]) -> Resource:
        obj, old = request.object, request.old
        if obj.metadata.resource_group is not None:
            return obj
        group = (old is not None and old.metadata.resource_group) or "default"
        return obj.patch({"metadata": {"resourceGroup": group}})
