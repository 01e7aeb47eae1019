import subprocess
import sys
from collections.abc import Mapping
from datetime import datetime, timedelta

import attrs
import pydantic
import pytest

from admission import Pipeline, Request, rules
from admission.kubernetes import Cluster
from api_types import Resource, secret
from tests.live_policies import open_crd


class Window(pydantic.BaseModel):
    start: datetime
    length: timedelta


@attrs.frozen(kw_only=True)
class Part:
    name: str
    parts: "tuple[Part, ...]" = ()


@attrs.frozen(kw_only=True)
class JobSpec:
    min_workers: int = 0
    max_workers: int = 4
    share: float = 1
    paused: bool = False
    owner: str | None = None
    timeout: timedelta = timedelta(days=1, seconds=1.5)
    window: Window | None = None
    parts: tuple[Part, ...] = ()
    limits: Mapping[str, int] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class Job(Resource):
    api_version = "example.com/v1"
    spec: JobSpec


def job(**spec):
    return Job.from_dict({"apiVersion": "example.com/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": spec})


def denials(rule, new, old=None):
    return Pipeline([rule]).review(Request.update(new, old) if old else Request.create(new)).denials


@pytest.mark.parametrize(
    "expression",
    [
        "self.kind == 'Job' && self.metadata.name == 'a' && !has(self.metadata.labels)",
        "self.spec.minWorkers == 0 && !self.spec.paused && size(self.spec.limits) == 0 && !has(self.spec.owner)",
        "self.spec.share + 0.5 == 1.5 && self.spec.timeout == duration('24h1.5s')",
        "self.spec.window.start + self.spec.window.length == timestamp('2030-01-02T02:00:00Z')",
        "self.spec.parts[0].parts[0].name == 'inner'",
    ],
)
def test_self_has_the_types_and_the_defaults_of_the_kind(expression):
    window = {"start": "2030-01-01T00:00:00Z", "length": "P1DT2H"}
    obj = job(window=window, parts=[{"name": "outer", "parts": [{"name": "inner"}]}])
    assert denials(rules.Cel(Job, expression), obj) == ()
    assert denials(rules.Cel(Job, f"!({expression})"), obj)[0].code == "rule-failed"


def test_it_checks_each_value_at_its_path():
    rule = rules.Cel(Job, "self.name != 'bad'", path="spec.parts[]", message="is a bad part")
    found = denials(rule, job(parts=[{"name": "bad"}, {"name": "good"}, {"name": "bad"}]))
    assert [*map(str, found)] == ["spec.parts[0]: is a bad part", "spec.parts[2]: is a bad part"]
    assert rule.name == "job-parts-cel"


@pytest.mark.parametrize(
    ("old", "is_allowed"), [(None, True), (job(), True), (job(owner="a"), True), (job(owner="b"), False)]
)
def test_a_transition_rule_needs_an_old_value(old, is_allowed):
    assert (not denials(rules.Cel(Job, "self == oldSelf", path="spec.owner"), job(owner="a"), old)) is is_allowed


def test_an_error_refuses_the_object():
    [denial] = denials(rules.Cel(Job, "self.owner == 'a'", path="spec"), job())
    assert str(denial) == "spec: no such key: owner evaluating rule: self.owner == 'a'"


def test_a_limit_means_that_it_could_not_be_checked():
    rule = rules.Cel(Job, "self.all(a, self.all(b, true))", path="spec.parts")
    assert [each.status for each in denials(rule, job(parts=[{"name": "a"}] * 101))] == [500]


@attrs.frozen(kw_only=True)
class KeySpec:
    token: str = attrs.field(repr=secret)


@attrs.frozen(kw_only=True)
class Key(Resource):
    api_version = "example.com/v1"
    spec: KeySpec


def test_an_error_quotes_no_secret():
    key = Key.from_dict(
        {"apiVersion": "example.com/v1", "kind": "Key", "metadata": {"name": "a"}, "spec": {"token": "s3cret"}}
    )
    [denial] = denials(rules.Cel(Key, "{'a': true}[self.spec.token]"), key)
    assert "s3cret" not in str(denial)


def test_it_works_on_the_kind_of_a_crd():
    kind = Cluster([open_crd("example.com", "Boat")]).kind("example.com/v1", "Boat")
    boat = kind.from_dict({"apiVersion": "example.com/v1", "kind": "Boat", "metadata": {"name": "a"}, "spec": {"n": 1}})
    assert not denials(rules.Cel(kind, "self.spec.n == 1 && self.kind == 'Boat'"), boat)
    assert denials(rules.Cel(kind, "self > 1", path="spec.n"), boat)[0].field == "spec.n"


def test_a_crds_schema_types_the_values():
    definition, at = open_crd("example.com", "Boat"), {"type": "string", "format": "date-time"}
    root = {"type": "object", "properties": {"spec": {"type": "object", "properties": {"at": at}}}}
    definition["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": root}
    kind = Cluster([definition]).kind("example.com/v1", "Boat")
    document = {"apiVersion": "example.com/v1", "kind": "Boat", "metadata": {"name": "a"}}
    boat = kind.from_dict(document | {"spec": {"at": "2030-01-01T00:00:00Z"}})
    assert not denials(rules.Cel(kind, "self.spec.at.getFullYear() == 2030"), boat)


@pytest.mark.parametrize(
    ("expression", "words"),
    [("self.spec.max_workers > 0", "undefined field 'max_workers'"), ("self.spec.maxWorkers", "must evaluate to bool")],
)
def test_a_mistake_is_raised_at_construction(expression, words):
    with pytest.raises(ValueError, match=f"job-cel does not compile: {words}"):
        rules.Cel(Job, expression)


def test_cel_is_loaded_on_first_use_and_its_absence_names_the_extra():
    program = """import sys; sys.modules['cel_expr_python'] = None
from admission import rules; from api_types.v1alpha1 import Bucket; rules.Cel(Bucket, 'true')"""
    stderr = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert stderr.splitlines()[-1] == "ImportError: CEL needs the kubernetes extra: pip install '.[kubernetes]'"
