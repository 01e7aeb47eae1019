"""What a Pydantic model, a Cedar gate and a remote rule add to a write."""

import contextlib
import itertools
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import attrs
import pydantic
from pydantic.alias_generators import to_camel

from admission import ControlPlane, Identity, pipeline_for, rules
from admission.stores import open_store
from api_types import Length, Range, secret
from tests.benchmarks.results import Result
from tests.objects import kind, make
from tests.postgres import running_postgres

ROUNDS = 1000
ADA = Identity("ada", ["team-9"])
SPEC = {
    "plan": "small",
    "tier": "prod",
    "nodes": 3,
    "zones": ["a", "b", "c"],
    "backups": {"keepDays": 14},
    "users": [{"name": "app"}, {"name": "reports", "readOnly": True}],
    "password": "swordfish",
}
_names = (f"c{number}" for number in itertools.count())


@attrs.frozen
class Backups:
    keep_days: Annotated[int, Range(1)] = 7


@attrs.frozen
class User:
    name: Annotated[str, Length(max=63)]
    read_only: bool = False


@attrs.frozen(kw_only=True)
class Spec:
    plan: str
    tier: Literal["dev", "prod"]
    nodes: Annotated[int, Range(1, 9)]
    zones: tuple[str, ...]
    backups: Backups
    users: tuple[User, ...]
    password: str = attrs.field(repr=secret)


class BackupsModel(pydantic.BaseModel, alias_generator=to_camel):
    keep_days: int = pydantic.Field(7, ge=1)


class UserModel(pydantic.BaseModel, alias_generator=to_camel):
    name: str = pydantic.Field(max_length=63)
    read_only: bool = False


class SpecModel(pydantic.BaseModel):
    plan: str
    tier: Literal["dev", "prod"]
    nodes: int = pydantic.Field(ge=1, le=9)
    zones: list[str]
    backups: BackupsModel
    users: list[UserModel]
    password: pydantic.SecretStr


WithAttrs, WithPydantic = kind("Cluster", Spec), kind("Cluster", SpecModel)
POLICIES = "".join(
    f"""permit (principal in Group::"team-{number}", action, resource in Namespace::"team");
    forbid (principal in Group::"team-{number}", action == Action::"create", resource is Cluster)
    when {{ context.object.spec.nodes > {number} }};"""
    for number in range(10)
)


def create(plane, cluster):
    assert plane.create(make(cluster, next(_names), **SPEC), identity=ADA).spec.backups.keep_days == 14


def patch(plane, cluster):
    changes = {"spec": {"plan": (plan := next(_names))}}
    assert plane.patch(cluster, "team", "first", changes, identity=ADA).spec.plan == plan


def medians(jobs, rounds):
    """In seconds. The jobs take turns, so that the machine's drift reaches them all."""

    def seconds(job):
        started = time.perf_counter()
        job()
        return time.perf_counter() - started

    return [*map(statistics.median, zip(*([*map(seconds, jobs)] for _ in range(rounds)), strict=True))]


def run():
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        urls = {"memory": lambda: "memory:", "SQLite": lambda: f"sqlite:///{folder}/{next(_names)}.db"}

        def job(write, store, cluster, *admissions):
            opened = stack.enter_context(open_store(urls[store](), [cluster]))
            ControlPlane(opened, pipeline_for([cluster])).create(make(cluster, "first", **SPEC))
            plane = ControlPlane(opened, pipeline_for([cluster], admissions))
            return lambda: write(plane, cluster)

        for store, write in itertools.product(urls, (create, patch)):
            times = medians([job(write, store, each) for each in (WithPydantic, WithAttrs)], ROUNDS)
            work = f"{write.__name__} of a Pydantic kind, {store}"
            yield Result(work, *(each * 1e6 for each in times), "in attrs", "µs", at_most=1.5)

        for write in (create, patch):
            jobs = [job(write, "SQLite", WithAttrs, *gates) for gates in ([rules.Cedar(POLICIES)], [])]
            work = f"{write.__name__} behind 20 Cedar policies, SQLite"
            yield Result(work, *(each * 1e6 for each in medians(jobs, ROUNDS)), "with no gate", "µs", at_most=2)

        urls["PostgreSQL"] = stack.enter_context(running_postgres(durable=True)).database
        billing = rules.validator(WithAttrs, name="billing", remote=True)(lambda request: time.sleep(0.2))
        pool = stack.enter_context(ThreadPoolExecutor(16))
        for store in ("SQLite", "PostgreSQL"):
            one = job(create, store, WithAttrs, billing)
            times = medians([lambda one=one: [*pool.map(lambda _: one(), range(16))], one], 9)
            work = f"16 creates with a 200 ms remote rule, {store}"
            yield Result(work, *(each * 1e3 for each in times), "one of them", "ms", at_most=2)
