"""Decoding and admitting one Function, against only parsing and structuring it."""

import json
import timeit

import attrs
import cattrs

from admission import ControlPlane, Pipeline, Request, builtin, rules
from admission.stores import open_store
from api_types.v1alpha1 import KINDS, Function
from tests.benchmarks.results import Result
from tests.benchmarks.workload import function


# The reference has just the fields that the document uses.
@attrs.frozen
class PlainLink:
    alias: str
    target: str


@attrs.frozen
class PlainSpec:
    runtime: str
    handler: str
    image: str
    links: tuple[PlainLink, ...]


@attrs.frozen
class PlainMetadata:
    name: str


@attrs.frozen
class PlainFunction:
    apiVersion: str
    kind: str
    metadata: PlainMetadata
    spec: PlainSpec


def run():
    store, pipeline, converter = open_store("memory:", KINDS), Pipeline(builtin.admissions()), cattrs.Converter()
    ControlPlane(store, pipeline).create(Function.from_dict(function("base")))
    text = json.dumps(function("front", "base"))

    @rules.mutator(Function)
    def two_replicas(request):
        return request.object.patch({"spec": {"replicas": 2}})

    patching = Pipeline([*builtin.admissions(), two_replicas])

    def ours(pipeline=pipeline):
        admitted = pipeline.admit(Request.create(Function.from_dict(json.loads(text)), store=store))
        assert admitted.metadata.resource_group == "default"

    def floor():
        """Only the work that no pipeline could save: the same decoding, patch, constraints and reads."""
        obj = Function.from_dict(json.loads(text)).patch({"metadata": {"resourceGroup": "default"}})
        obj.validate()
        assert store.get(Function, "default", obj.spec.links[0].target)
        assert not any(store.referrers(Function, "default", "spec.links[].target", obj.metadata.name))

    def plain():
        assert converter.structure(json.loads(text), PlainFunction).spec.links[0].target == "base"

    jobs = (ours, lambda: ours(patching), floor, plain)
    rounds = [[timeit.timeit(job, number=300) / 300 * 1e6 for job in jobs] for _ in range(40)]
    alone, patched, bare, peer = (min(each) for each in zip(*rounds, strict=True))
    yield Result("decode and admit one Function", alone, peer, "`json.loads` and cattrs", "µs", at_most=5)
    yield Result("the same, with a mutator that patches", patched, peer, "`json.loads` and cattrs", "µs", at_most=7)
    yield Result("the same checks by hand, with no pipeline", bare, peer, "`json.loads` and cattrs", "µs")
