"""Short ways to build resources."""

import attrs

from admission import Mode, Rollout, pipeline_for
from api_types import Resource
from api_types.v1alpha1 import Function


def kind(name, spec=None, version="example.com/v1", status_type=None, **declarations):
    """A new kind. `spec` is a class, or maps each field to its type or to its type and default."""
    if not isinstance(spec, type):
        typed = {key: each if isinstance(each, tuple) else (each, attrs.NOTHING) for key, each in (spec or {}).items()}
        fields = {key: attrs.field(type=annotation, default=default) for key, (annotation, default) in typed.items()}
        spec = attrs.make_class(f"{name}Spec", fields, frozen=True, kw_only=True)
    members = declarations | {"api_version": version, "__annotations__": {"spec": spec}}
    if status_type:
        members |= {"status": None, "__annotations__": {"spec": spec, "status": status_type | None}}
    return attrs.frozen(kw_only=True)(type(name, (Resource,), members))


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


def without_rules(kinds):
    """A pipeline that lets anything be stored."""
    return pipeline_for(kinds, rollouts={each.name: Rollout(Mode.OFF) for each in pipeline_for(kinds).stages})
