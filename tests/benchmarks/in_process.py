"""Decoding and admitting one Function, against only parsing and structuring it."""

import json
import timeit

import attrs
import cattrs

from admission import ControlPlane, Pipeline, Request, builtin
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

    def ours():
        admitted = pipeline.admit(Request.create(Function.from_dict(json.loads(text)), store=store))
        assert admitted.metadata.resource_group == "default"

    def plain():
        assert converter.structure(json.loads(text), PlainFunction).spec.links[0].target == "base"

    rounds = [[timeit.timeit(job, number=500) / 500 * 1e6 for job in (ours, plain)] for _ in range(40)]
    least = [min(each) for each in zip(*rounds, strict=True)]
    yield Result("decode and admit one Function", *least, "`json.loads` and cattrs", "µs", at_most=5)
