"""The kinds that the store contract writes."""

from collections.abc import Sequence

import attrs

from admission._core import Mode, Pipeline, Rollout
from admission._declared import pipeline_for
from api_types import Reference, Resource
from api_types._internal import R

_API_VERSION = "contract.admission.example/v1"


@attrs.frozen
class Spec:
    note: str = ""


@attrs.frozen(kw_only=True)
class Region(Resource):
    api_version = _API_VERSION
    namespaced = False
    spec: Spec


@attrs.frozen(kw_only=True)
class Slot(Resource):
    api_version = _API_VERSION
    spec: Spec


@attrs.frozen
class NodeSpec:
    note: str = ""
    links: Sequence[str] = ()
    region: str | None = None


@attrs.frozen(kw_only=True)
class Node(Resource):
    api_version = _API_VERSION
    references = (Reference("spec.links[]", to="Node", acyclic=True), Reference("spec.region", to=Region))
    indexes = ("spec.note",)
    spec: NodeSpec


KINDS: tuple[type[Resource], ...] = (Region, Slot, Node)


def make(kind: type[R], name: str, namespace: str = "one", **spec: object) -> R:
    metadata = {"name": name} | ({"namespace": namespace} if kind.namespaced else {})
    return kind.from_dict({"apiVersion": _API_VERSION, "kind": kind.kind, "metadata": metadata, "spec": spec})


def without_rules() -> Pipeline:
    """A store must hold whatever it is given, even what the kinds' own rules would refuse."""
    return pipeline_for(KINDS, rollouts={each.name: Rollout(Mode.OFF) for each in pipeline_for(KINDS).stages})
