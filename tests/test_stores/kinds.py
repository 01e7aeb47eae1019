"""Small kinds for the tests of stores. The saved stores of each format hold them, so they must stay readable."""

import contextlib
import sqlite3
from collections.abc import Sequence
from typing import Any

import attrs
import psycopg

from admission import ControlPlane, Mode, Rollout, pipeline_for, rules
from api_types import Reference, Resource
from tests.objects import make


@attrs.frozen
class Spec:
    links: Sequence[str] = ()
    zone: str | None = None
    note: str | None = None
    extra: Any = None


@attrs.frozen(kw_only=True)
class Zone(Resource):
    api_version = "example.com/v1"
    namespaced = False
    spec: Spec


@attrs.frozen(kw_only=True)
class Task(Resource):
    api_version = "example.com/v1"
    references = (Reference("spec.links[]", to="Task", acyclic=True), Reference("spec.zone", to="Zone"))
    indexes = ("spec.note",)
    spec: Spec
    status: Any = None


@attrs.frozen(kw_only=True)
class Seat(Resource):
    api_version = "example.com/v1"
    spec: Spec


KINDS = (Zone, Task, Seat)
SEATS = 3


def pipeline(kinds=KINDS, seats=SEATS):
    admissions = [rules.Quota(Seat, seats), rules.Unique(Task, "spec.note")]
    return pipeline_for(kinds, admissions, rollouts={"validate": Rollout(Mode.OFF)})  # a store must hold any name


def plane_on(store, **options):
    return ControlPlane(store, pipeline(**options))


def task(name, *links, **parts):
    return make(Task, name, links=list(links), **parts)


def names(objects):
    return sorted(obj.metadata.name for obj in objects)


@contextlib.contextmanager
def connection_to(url):
    """The driver's own connection, in autocommit."""
    if url.startswith("sqlite"):
        connection = sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)
    else:
        connection = psycopg.connect(url, autocommit=True)
    with contextlib.closing(connection):
        yield connection


def run_script(url, script):
    with connection_to(url) as connection:
        getattr(connection, "executescript", connection.execute)(script)
