"""The kinds and their rules. Nothing here knows of HTTP or SQL."""

from typing import Annotated

import attrs

from admission import Pipeline, builtin, rules
from api_types import DnsLabel, Range, Reference, Resource

MAX_QUEUES = 10


@attrs.frozen(kw_only=True)
class BrokerSpec:
    region: DnsLabel


@attrs.frozen(kw_only=True)
class Broker(Resource):
    api_version = "queues.example.com/v1"

    spec: BrokerSpec


@attrs.frozen(kw_only=True)
class QueueSpec:
    broker: DnsLabel
    dead_letter: DnsLabel | None = None
    max_length: Annotated[int, Range(1, 1_000_000)] | None = None


@attrs.frozen(kw_only=True)
class Queue(Resource):
    api_version = "queues.example.com/v1"
    references = (
        Reference("spec.broker", to=Broker),
        Reference("spec.deadLetter", to="Queue", acyclic=True),
    )

    spec: QueueSpec


KINDS = (Broker, Queue)

pipeline = Pipeline(
    [
        rules.Defaults(Queue, {"spec": {"maxLength": 1000}}),
        builtin.Validate(),
        rules.Immutable(Queue, "spec.broker"),
        rules.Quota(Queue, MAX_QUEUES),
        *rules.integrity(KINDS),
    ]
)
