"""Short ways to build resources."""

from api_types.v1alpha1 import Function


def document(kind, name, /, namespace="team", status=None, metadata=None, **spec):
    identity = {"name": name} | ({"namespace": namespace} if kind.namespaced else {})
    parts = {"metadata": identity | (metadata or {}), "spec": spec} | ({"status": status} if status else {})
    return {"apiVersion": kind.api_version, "kind": kind.kind} | parts


def make(kind, name, /, **parts):
    return kind.from_dict(document(kind, name, **parts))


def function(name, *targets, **parts):
    return make(Function, name, links=[{"alias": target, "target": target} for target in targets], **parts)


class ListOnly:
    """The least that a store can be."""

    def __init__(self, *objects):
        self.objects = objects

    def list(self, kind, namespace):
        return [o for o in self.objects if isinstance(o, kind) and namespace in (None, o.metadata.namespace)]
