"""A plugin for a cluster: queues that use a broker, and may pass dead letters on to another queue."""

import attrs

from admission import Operation, Request, rules
from api_types import Reference, Resource


@attrs.frozen
class BrokerSpec:
    url: str


@attrs.frozen(kw_only=True)
class Broker(Resource):
    api_version = "example.com/v1"
    spec: BrokerSpec


@attrs.frozen
class QueueSpec:
    broker: str
    megabytes: int = 100
    dead_letter: str | None = None


@attrs.frozen(kw_only=True)
class Queue(Resource):
    api_version = "example.com/v1"
    references = (Reference("spec.broker", to="Broker"), Reference("spec.deadLetter", to="Queue", acyclic=True))
    indexes = ("spec.megabytes",)
    spec: QueueSpec


@rules.mutator(Queue, operations=[Operation.CREATE])
def created_by(request: Request[Queue]) -> Queue:
    return request.object.patch({"metadata": {"annotations": {"example.com/created-by": request.identity.subject}}})


kinds = (Broker, Queue)
admissions = (created_by, rules.Sum(Queue, "spec.megabytes", 1000))
