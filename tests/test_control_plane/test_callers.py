"""What a caller's own values and code meet in a control plane."""

import asyncio
import enum
import uuid

import pytest

import fault
from admission import AsyncControlPlane, ControlPlane, Identity, Request, Rollout, acting_as, pipeline_for, rules
from admission.stores import open_store
from api_types import Reference
from tests.objects import kind, make
from tests.releases import refused

Zone = kind(
    "Zone", {"hosts": (tuple[str, ...], ())}, status_type=dict[str, str], __len__=lambda self: len(self.spec.hosts)
)
Record = kind("Record", {"zone": str}, references=(Reference("spec.zone", to=Zone, on_delete="cascade"),))
KINDS = (Zone, Record)
Key = enum.Enum("Key", {"SEVEN": 7})


@pytest.fixture(params=["memory:", "sqlite:///{}/state.db"])
def start(request, tmp_path):
    with open_store(request.param.format(tmp_path), KINDS) as store:
        yield lambda *admissions, **options: ControlPlane(store, pipeline_for(KINDS, admissions, **options))


@pytest.mark.parametrize(("key", "name"), [(7, "7"), (Key.SEVEN, "7"), (uuid.UUID(int=7), str(uuid.UUID(int=7)))])
def test_a_key_that_is_no_string_is_read_as_its_text(start, key, name):
    @rules.validator(Record)
    def sees_the_zone(request):
        if request.store.get(Zone, 42, key) is not None:
            yield fault.Forbidden("frozen")

    plane = start(sees_the_zone, rollouts={"sees-the-zone": Rollout(namespaces=[42])})
    zone = plane.create(make(Zone, name, namespace="42"))
    assert [plane.get(Zone, 42, key)] == plane.list(Zone, 42) == [zone]
    with refused("forbidden"):
        plane.create(make(Record, "a", namespace="42", zone=name))


def test_a_write_that_names_no_caller_is_made_by_the_one_that_acts():
    callers = []
    pipeline = pipeline_for(KINDS, observers=[lambda review: callers.append(review.request.identity.subject)])
    plane = ControlPlane(store := open_store("memory:", KINDS), pipeline)
    with acting_as(Identity("ada")):
        plane.create(make(Zone, "a"))
        plane.create(make(Zone, "b"), identity=Identity("eve"))
        asyncio.run(AsyncControlPlane(store, pipeline).create(make(Zone, "c")))
    plane.create(make(Zone, "d"))
    assert callers == ["ada", "eve", "ada", "anonymous"]


def test_an_integer_subject_is_exempt_by_its_digits():
    change = Request.create(make(Zone, "a")).change
    assert Rollout(exempt_subjects=[7]).exemption(change, Identity(7)) == "exempt subject"


def test_an_object_that_is_empty_is_stored_like_any_other(start):
    (plane := start()).create(make(Zone, "a", hosts=["www"]))
    assert plane.update(make(Zone, "a")) == plane.get(Zone, "team", "a")
    assert plane.delete(Zone, "team", "a").metadata.name == "a"
    assert plane.list(Zone) == []


@pytest.mark.parametrize("error", [KeyError("title"), OSError("elsewhere"), StopIteration()])
def test_an_exception_in_a_patch_function_reaches_the_caller(start, error):
    def give_up(old):
        raise error

    zone = (plane := start()).create(make(Zone, "a"))
    with pytest.raises(type(error)) as raised:
        plane.patch(Zone, "team", "a", give_up)
    assert raised.value is error
    with pytest.raises(TypeError, match="must return the Zone"):
        plane.patch(Zone, "team", "a", lambda old: None)
    assert plane.list(Zone) == [zone]


@pytest.mark.parametrize("callback", ["may_prune", "on_progress"])
def test_an_exception_in_a_callback_of_sync_reaches_the_caller(start, callback):
    zone = (plane := start()).create(make(Zone, "a"))
    with pytest.raises(ZeroDivisionError):
        plane.sync([], prune=[(Zone, "team")], **{callback: lambda *given: 1 / 0})
    assert plane.list(Zone) == [zone]


def test_an_observer_cannot_read_the_finished_transaction(start):
    errors = []

    def observer(review):
        try:
            review.request.store.count(Zone, "team")
        except fault.Internal as error:
            errors.append(error.code)

    plane = start(observers=[observer])
    assert [plane.create(make(Zone, name)).metadata.name for name in "ab"] == ["a", "b"]
    assert errors == ["no-store"] * 2


def test_validators_let_an_object_that_is_being_deleted_be_cleaned_up(start):
    never = rules.validator(Zone, name="never", operations=["update", "update-status"])(lambda _: [fault.Invalid("no")])
    (plane := start(never)).create(make(Zone, "a", metadata={"finalizers": ["example.com/tidy"]}))
    note = {"metadata": {"annotations": {"example.com/retries": "1"}}}
    with refused("invalid"):
        plane.patch(Zone, "team", "a", note)
    plane.delete(Zone, "team", "a")
    plane.patch(Zone, "team", "a", note)
    plane.patch_status(Zone, "team", "a", {"status": {"note": "tidying"}})
    for other in ({"spec": {"hosts": ["www"]}}, {"metadata": {"labels": {"a": "b"}}}):
        with refused("invalid"):
            plane.patch(Zone, "team", "a", other)
    plane.patch(Zone, "team", "a", {"metadata": {"finalizers": None}})
    assert plane.list(Zone) == []


def test_a_cascade_that_waits_for_a_finalizer_audits_clean(start):
    record = make(Record, "www", zone="a", metadata={"finalizers": ["example.com/tidy"]})
    (plane := start()).apply([make(Zone, "a"), record])
    plane.delete(Zone, "team", "a")
    assert [each.allowed for each in plane.audit(KINDS)] == [True, True]


def test_an_audit_counts_the_earlier_pages_of_every_namespace(start):
    @rules.validator(Zone, across_namespaces=True)
    def licence(request):
        if request.store.count(Zone, None) >= 1100:
            yield fault.Forbidden("no zone left")

    start().apply(make(Zone, f"z{n}", namespace=f"team{n % 3}") for n in range(1200))
    assert any(each.denials for each in start(licence).audit([Zone]))


def test_the_gates_of_a_cascade_run_once_and_name_no_dependent_to_a_stranger(start):
    asked = []

    @rules.gate(Zone, Record, operations=["delete"])
    def members(request):
        asked.append(request.name)
        if request.identity.subject != "ada":
            yield fault.Forbidden("members only")

    (plane := start(members)).apply([make(Zone, "a"), make(Record, "secret-host", zone="a")])
    with pytest.raises(fault.Forbidden) as refusal:
        plane.delete(Zone, "team", "a")
    assert "secret-host" not in str(refusal.value)
    asked.clear()
    plane.delete(Zone, "team", "a", identity=Identity("ada"))
    assert asked == ["a", "secret-host"]


@pytest.mark.parametrize("namespace", ["referrers", "members", "graph"])
def test_the_name_of_a_namespace_does_not_disturb_the_search_for_cycles(namespace):
    Node = kind("Node", {"up": (str | None, None)}, references=(Reference("spec.up", to="Node", acyclic=True),))
    plane = ControlPlane(open_store("memory:", [Node]), pipeline_for([Node]))
    chain = {"a": None, "b": "a", "c": "b", "d": "c"}
    assert plane.apply(
        make(Node, name, namespace=each, up=up) for each in ("x", namespace) for name, up in chain.items()
    )
    with refused("reference-cycle"):
        plane.update(make(Node, "a", namespace=namespace, up="d"))
