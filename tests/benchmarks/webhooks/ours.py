import attrs

import fault
from admission import Operation, rules
from api_types import Reference, Resource


@attrs.frozen
class BrokerSpec:
    url: str


@attrs.frozen
class QueueSpec:
    broker: str
    max_length: int = 1000
    dead_letter: str | None = None


def plugin_for(group):
    @attrs.frozen(kw_only=True)
    class Broker(Resource):
        api_version = f"{group}/v1"
        spec: BrokerSpec

    @attrs.frozen(kw_only=True)
    class Queue(Resource):
        api_version = f"{group}/v1"
        references = (Reference("spec.broker", to="Broker"), Reference("spec.deadLetter", to="Queue", acyclic=True))
        spec: QueueSpec

    @rules.mutator(Queue, operations=[Operation.CREATE])
    def owner_label(request):
        return request.object.patch({"metadata": {"labels": {"owner": request.identity.subject}}})

    @rules.validator(Queue)
    def short_queues(request):
        if request.object.spec.max_length > 5000:
            yield fault.Invalid("must be at most 5000", field="spec.maxLength")

    return (Broker, Queue), (
        owner_label,
        short_queues,
        rules.Quota(Queue, 20_000),
        rules.Immutable(Queue, "spec.broker"),
    )


kinds, admissions = plugin_for("ours.example.com")
