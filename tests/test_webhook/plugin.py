"""Queues, with a rule for each way of reading the store."""

import time

import attrs

import fault
from admission import Operation, rules
from api_types import Reference, Resource

API_VERSION = "webhook.example.com/v1"


@attrs.frozen
class Listener:
    name: str
    port: int = 5672


@attrs.frozen
class BrokerSpec:
    listeners: tuple[Listener, ...] = ()
    capacity: int = 100


@attrs.frozen(kw_only=True)
class Broker(Resource):
    api_version = API_VERSION
    spec: BrokerSpec


@attrs.frozen
class QueueSpec:
    broker: str
    listener: str | None = None
    dead_letter: str | None = None
    size: int = 1
    address: str | None = None
    role: str = "worker"


@attrs.frozen
class QueueStatus:
    depth: int = 0


@attrs.frozen(kw_only=True)
class Queue(Resource):
    api_version = API_VERSION
    references = (
        Reference("spec.broker", to="Broker", item=("listener", "spec.listeners[].name")),
        Reference("spec.deadLetter", to="Queue", acyclic=True),
    )
    indexes = ("spec.size", "spec.address")
    spec: QueueSpec
    status: QueueStatus | None = None


@attrs.frozen
class TopicSpec:
    shadows: str | None = None


@attrs.frozen(kw_only=True)
class Topic(Resource):
    """No rule is about its deletion, so the webhook is not asked."""

    api_version = API_VERSION
    spec: TopicSpec


@rules.mutator(Queue, operations=[Operation.CREATE])
def labelled(request):
    labels = {"owner": request.identity.subject}
    if request.object.spec.role == "named":
        labels["queue"] = request.name
    return request.object.patch({"metadata": {"labels": labels}})


@rules.gate(Queue)
def no_guests(request):
    if "guests" in request.identity.groups:
        yield fault.Forbidden("guests may only look")


@rules.validator(Queue)
def one_leader(request):
    if request.object.spec.role == "leader":
        for other in request.store.list(Queue, request.namespace):
            if other.spec.role == "leader" and other.metadata.name != request.name:
                yield fault.Conflict(f"{other.metadata.name} is the leader")


@rules.validator(Topic)
def shadows_nothing(request):
    """It reads an object that must be absent. With its mirror image below, two creates exclude each other."""
    if (name := request.object.spec.shadows) and request.store.get(Queue, request.namespace, name):
        yield fault.Conflict(f"there is a Queue {name}")


@rules.validator(Queue, operations=[Operation.CREATE])
def not_shadowed(request):
    if next(request.store.referrers(Topic, request.namespace, "spec.shadows", request.name), None):
        yield fault.Conflict("a Topic shadows it")


@rules.validator(Queue)
def quirks(request):
    if (role := request.object.spec.role) == "crash":
        raise RuntimeError("a slip")
    if role == "old":
        request.warn("is deprecated", "spec.role")


@rules.validator(Queue, operations=[Operation.UPDATE_STATUS])
def shallow(request):
    if request.object.status and request.object.status.depth > 10:
        yield fault.Invalid("must be at most 10", field="status.depth")


@rules.validator(Broker, remote=True)
def reachable(request):
    if request.name.startswith("far"):
        time.sleep(1)
    if request.name == "far-gone":
        yield fault.Invalid("does not answer")


kinds = (Broker, Queue, Topic)
admissions = (
    labelled,
    no_guests,
    one_leader,
    shadows_nothing,
    not_shadowed,
    quirks,
    shallow,
    reachable,
    rules.Quota(Queue, 3),
    rules.Quota(Topic, 2),
    rules.Quota(Broker, 2),
    rules.Sum(Queue, "spec.size", 10),
    rules.Unique(Queue, "spec.address", across_namespaces=True),
)
