"""A user's kinds, and small rules and stores for them."""

from collections import Counter

import attrs

from admission import Operation, rules
from api_types import Json, Reference, Resource, secret
from fault import Invalid
from tests.objects import make


@attrs.frozen
class BrokerSpec:
    region: str | None = None
    password: str | None = attrs.field(default=None, repr=secret)


@attrs.frozen(kw_only=True)
class Broker(Resource):
    api_version = "example.com/v1"
    references = (Reference("spec.region", to="Region"),)
    spec: BrokerSpec


@attrs.frozen
class QueueSpec:
    broker: str | None = None
    max_length: int = 1000
    dead_letter: str | None = None
    aliases: tuple[str, ...] = ()
    options: Json = None


@attrs.frozen
class QueueStatus:
    depth: int = 0


@attrs.frozen(kw_only=True)
class Queue(Resource):
    api_version = "example.com/v1"
    references = (Reference("spec.broker", to="Broker"), Reference("spec.deadLetter", to="Queue", acyclic=True))
    indexes = ("spec.aliases[]",)
    spec: QueueSpec
    status: QueueStatus | None = None


@attrs.frozen
class RegionSpec:
    code: str | None = None


@attrs.frozen(kw_only=True)
class Region(Resource):
    api_version = "example.com/v1"
    namespaced = False
    spec: RegionSpec


KINDS = (Broker, Queue, Region)


def queue(name="jobs", **parts):
    return make(Queue, name, **parts)


def checking(function, name="check", kind=Queue, operations=tuple(Operation)):
    return rules.validator(kind, name=name, operations=operations)(function)


def changing(patch, name="change", operations=(Operation.CREATE, Operation.UPDATE)):
    return rules.mutator(Queue, name=name, operations=operations)(lambda request: request.object.patch(patch))


@rules.validator(Queue)
def short_queues(request):
    if request.object.spec.max_length > 5000:
        yield Invalid("must be at most 5000", field="spec.maxLength")


@rules.validator(Queue)
def crashes(request):
    raise KeyError("hunter2")


@rules.validator(Queue)
def reads_brokers(request):
    request.store.list(Broker, request.namespace)


class BrokenStore:
    def __init__(self, error=None):
        self.error = error or OSError("disk on fire")

    def list(self, kind, namespace):
        raise self.error


class Counting:
    """Passes everything on, and counts the calls by name."""

    def __init__(self, inner, calls=None):
        self.inner, self.calls = inner, Counter() if calls is None else calls

    def __getattr__(self, name):
        method = getattr(self.inner, name)

        def counted(*arguments):
            self.calls[name] += 1
            return method(*arguments)

        return counted


def outcomes(review):
    return {step.admission: step.outcome for step in review.steps}


def codes(faults):
    return [fault.code for fault in faults]
