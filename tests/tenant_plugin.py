"""A plugin with a Pydantic kind, a gate, and remote rules that do what the label of their name says."""

import asyncio

import pydantic

from admission import Operation, rules
from api_types import Reference
from fault import Forbidden
from tests.objects import kind


class User(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=8)
    password: pydantic.SecretStr | None = None


class ClusterSpec(pydantic.BaseModel):
    plan: str
    node_count: int = pydantic.Field(1, ge=1, le=9, alias="nodeCount", description="How many nodes it has.")
    users: list[User] = []


Plan = kind("Plan", namespaced=False)
Cluster = kind("Cluster", ClusterSpec, references=(Reference("spec.plan", to=Plan),))


@rules.gate(Cluster)
def admins_only(request):
    if "admins" not in request.identity.groups:
        yield Forbidden(f"{request.identity.subject} is no admin")


def remote(name):
    async def ask(request):
        if (asked := request.object.metadata.labels.get(name)) == "hang":
            await asyncio.sleep(60)
        if asked == "crash":
            raise ConnectionError
        if asked == "deny":
            yield Forbidden("unpaid")

    return rules.validator(Cluster, operations=[Operation.CREATE], remote=True, name=name)(ask)


kinds = (Plan, Cluster)
admissions = (admins_only, remote("billing"), remote("scanner"))
