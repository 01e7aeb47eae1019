"""Releases of one kind, written with attrs or with Pydantic, and processes that run them on one store."""

import contextlib
from typing import NamedTuple

import attrs
import pydantic
import pytest

import fault
from admission import ControlPlane, pipeline_for
from admission.stores import open_store
from tests.objects import kind

V1, V2, V3 = (f"example.com/v{number}" for number in (1, 2, 3))
PROD = ("team", "prod")


class Source(NamedTuple):
    library: str

    def record(self, **fields):
        """A class. Each field is a type, or a type and a default."""
        typed = {key: each if isinstance(each, tuple) else (each, ...) for key, each in fields.items()}
        if self.library == "pydantic":
            return pydantic.create_model("Part", **typed)
        declared = {key: attrs.field(type=t, default=attrs.NOTHING if d is ... else d) for key, (t, d) in typed.items()}
        return attrs.make_class("Part", declared, frozen=True, kw_only=True)

    def cluster(self, fields, version=V1, **declarations):
        return kind("Cluster", self.record(**fields), version, **declarations)


SOURCES = ATTRS, PYDANTIC = Source("attrs"), Source("pydantic")


class Processes(contextlib.ExitStack):
    """Calling it with kinds starts one more on the store, and gives its control plane."""

    def __init__(self, url):
        super().__init__()
        self.url = url

    def __call__(self, *kinds, admissions=()):
        return ControlPlane(self.store(*kinds), pipeline_for(kinds, admissions))

    def store(self, *kinds, **options):
        return self.enter_context(open_store(self.url, kinds, **options))


@contextlib.contextmanager
def refused(code, match=None):
    with pytest.raises(fault.Fault, match=match) as refusal:
        yield refusal
    assert refusal.value.code == code


def label(value="a"):
    return {"metadata": {"labels": {"team": value}}}
