"""What is declared is enforced, or start-up says why not."""

import json
import logging
import re
import warnings
from typing import Annotated

import attrs
import pytest

import fault
from admission import (
    ControlPlane,
    DecisionLog,
    Mode,
    Operation,
    Outcome,
    Pipeline,
    Request,
    Rollout,
    Validating,
    builtin,
    pipeline_for,
    rules,
)
from admission.stores import open_store
from api_types import Constraint, ExactlyOne, Range, Reference, gateway, secret, v1alpha1
from tests.objects import kind, make
from tests.test_control_plane.stores import SmallStore

Plan = kind("Plan", namespaced=False)
TO_PLAN = Reference("spec.plan", to=Plan)
Disk = kind("Disk", {"plan": str, "size": (Annotated[int, Range(1, 5)], 1)}, references=(TO_PLAN,))
KINDS = (Plan, Disk)


def plane(*admissions, kinds=KINDS, **options):
    return ControlPlane(open_store("memory:", kinds), pipeline_for(kinds, admissions, **options))


def rule(*kinds, body=lambda request: ()):
    return rules.validator(*kinds, name="mine")(body)


def names(pipeline):
    return [stage.name for stage in pipeline.stages]


@pytest.mark.parametrize(
    "given", [[], [rules.Validate()], rules.integrity(KINDS), rules.integrity(KINDS)[:1], rules.integrity(KINDS)[1:]]
)
def test_pipeline_for_adds_just_what_is_missing(given):
    added = names(pipeline_for(KINDS, given))
    assert len(added) == 3
    with pytest.raises(fault.Invalid) as refusal:
        plane(*given).create(make(Disk, "a", plan="gold", size=9))
    assert [each.field for each in refusal.value.leaves()] == ["spec.size", "spec.plan"]


def test_declared_rules_run_before_a_users_own():
    assert names(pipeline_for(KINDS, [rule(Disk)])) == [
        "validate",
        "disk-references",
        "disk-references-protection",
        "mine",
    ]


def test_sound_wiring_gives_no_warning():
    kinds = (*v1alpha1.KINDS, *gateway.KINDS, *KINDS)
    with warnings.catch_warnings(action="error"):
        plane(*builtin.admissions(), *builtin.gateway_admissions(), rule(Disk), kinds=kinds)
        ControlPlane(open_store("memory:", v1alpha1.KINDS), Pipeline(builtin.admissions()))


class WrongOperations(Validating):
    name, kinds, on = "mine", (Plan,), Operation.DELETE

    def validate(self, request):
        return ()


class WrongKinds(Validating):
    name, kind = "mine", Plan

    def validate(self, request):
        return ()


@attrs.frozen
class Validates:
    def validate(self):
        raise AssertionError


@attrs.frozen
class Referring:
    references = (Reference("spec.plan", to=Plan),)
    plan: str


@attrs.frozen
class Unconstrained:
    constraint = (ExactlyOne("a", "b"),)
    a: str | None = None
    b: str | None = None


Base = kind("Base")
Derived = attrs.frozen(kw_only=True)(type("Derived", (Base,), {}))


@pytest.mark.parametrize(
    ("kinds", "admissions", "rollouts", "message"),
    [
        ([Plan], [rule(Disk)], {}, "mine can never run without Disk"),
        ([Plan, Derived], [rule(Plan, Base)], {}, "mine can never run on Derived: it is for the base class Base"),
        ([Plan], [rule(kind("Plan", version="example.com/v2"))], {}, "it is for example.com/v2"),
        (
            [Plan],
            [rule(Plan)],
            {"mine": Rollout(namespaces=["a"])},
            "mine can never run: its rollout selects namespaces",
        ),
        (KINDS, [rule(Disk)], {"mine": Rollout(namespaces=["team-*"])}, "list each namespace by its whole name"),
        ([Disk], [], {}, "add Plan to the kinds"),
        ([Plan], [WrongOperations()], {}, "mine lists operations under on"),
        ([Plan], [WrongKinds()], {}, "write kinds ="),
        ([Plan, kind("A", {"plan": str}, reference=TO_PLAN)], [], {}, "A.reference; declare it as references"),
        ([Plan, kind("A", Referring)], [], {}, "Referring.references; declare it as references on A itself"),
        ([kind("A", Unconstrained)], [], {}, "declare it as constraints"),
        ([kind("A", Validates)], [], {}, "name it check"),
        ([kind("A", {"n": list[Annotated[str, re.compile("a")]] | None})], [], {}, "the Pattern on ASpec.n"),
    ],
)
def test_a_mistake_stops_start_up(kinds, admissions, rollouts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pipeline_for(kinds, admissions, rollouts=rollouts)
    with pytest.raises((TypeError, ValueError), match=message):
        ControlPlane(open_store("memory:", kinds), Pipeline(admissions, rollouts=rollouts))


@pytest.mark.parametrize("store", [lambda: open_store("memory:", KINDS), SmallStore])
@pytest.mark.parametrize(("spec", "code"), [({"size": 9}, "out-of-range"), ({"plan": "tin"}, "reference-not-found")])
def test_a_control_plane_adds_the_declared_rules_that_its_pipeline_lacks(store, spec, code):
    real = ControlPlane(store(), Pipeline([rules.Quota(Disk, 5)]))
    real.create(make(Plan, "gold"))
    with pytest.raises(fault.Invalid) as refusal:
        real.create(make(Disk, "a", **{"plan": "gold"} | spec))
    assert refusal.value.code == code


def test_a_declared_rule_that_is_switched_off_stays_off():
    assert plane(rollouts={"disk-references": Rollout(Mode.OFF)}).create(make(Disk, "a", plan="gone")).metadata.uid


def test_a_kind_with_references_that_nothing_told_of_cannot_be_written():
    real = ControlPlane(store := SmallStore(), Pipeline([]))
    with pytest.raises(fault.Internal, match="give them to pipeline_for"):
        real.create(make(Disk, "a", plan="gone"))
    assert not store.objects


def test_a_bare_pipeline_runs_just_what_it_is_given():
    with warnings.catch_warnings(action="error"):
        bare = Pipeline([rule(Disk)])
    assert (names(bare), bare.kinds) == (["mine"], ())
    assert bare.review(Request.create(make(Disk, "a", plan="gone", size=9))).allowed


@pytest.mark.parametrize(
    "labels", ["env=prod,env=dev", "env,!env", "env in (a,b),env notin (a,b)", "n>3,n<4", "n>3,n<5,n!=4", {"n": 1}]
)
def test_a_selector_that_cannot_match_is_refused(labels):
    with pytest.raises(ValueError, match="no labels can match"):
        Rollout(labels=labels)


@pytest.mark.parametrize("labels", ["", "env!=a,env!=b", "env in (a,b),env!=a", "n>3,n<6,n!=4", "a,!b", "a,a!="])
def test_a_selector_that_can_match_is_taken(labels):
    assert Rollout(labels=labels).labels == labels


def test_a_rollout_that_leaves_no_namespace_is_refused():
    with pytest.raises(ValueError, match="exempts every namespace"):
        Rollout(namespaces=["a"], exempt_namespaces=["a", "b"])


def test_a_note_in_annotated_is_no_mistake():
    assert names(pipeline_for([kind("A", {"n": Annotated[int, "how many"]})])) == ["validate"]


def test_two_kinds_of_one_name_each_get_their_rules():
    parent = (Reference("spec.parent", to="Zone"),)
    zones = [kind("Zone", {"parent": str}, version, references=parent) for version in ("dns.io/v1", "cloud.io/v1")]
    with pytest.raises(fault.Invalid) as refusal:
        plane(kinds=zones).create(make(zones[1], "a", parent="gone"))
    assert refusal.value.admission == "zone.cloud.io-references"


def test_a_subclass_that_keeps_the_kinds_name_keeps_its_protection():
    mine = attrs.frozen(kw_only=True)(type("Mine", (Plan,), {"kind": "Plan"}))
    real = plane(*rules.integrity(KINDS), kinds=(mine, Disk))
    real.apply([make(mine, "gold"), make(Disk, "a", plan="gold")])
    with pytest.raises(fault.Conflict):
        real.delete(mine, None, "gold")


def test_a_kind_that_the_store_lacks_is_no_empty_answer_to_a_rule(database_url):
    counting = rule(Plan, body=lambda request: [fault.Invalid("any")] * request.store.count(Disk, "team"))
    with open_store(database_url, [Plan]) as store, pytest.raises(fault.Internal, match="Disk"):
        ControlPlane(store, Pipeline([counting])).create(make(Plan, "gold"))


def test_a_store_that_never_had_a_referring_kind_still_deletes(database_url):
    with open_store(database_url, [Plan]) as store:
        real = ControlPlane(store, pipeline_for(KINDS))
        real.create(make(Plan, "gold"))
        real.delete(Plan, None, "gold")
        assert real.list(Plan) == []


@pytest.mark.parametrize(("mode", "heard"), [(Mode.ENFORCE, 1), (Mode.WARN, 1), (Mode.AUDIT, 0)])
def test_a_rule_warns_without_refusing(mode, heard):
    warning = rule(Plan, body=lambda request: request.warn("is going away", field="metadata.name"))
    review = Pipeline([warning], rollouts={"mine": Rollout(mode)}).review(Request.create(make(Plan, "a")))
    assert review.allowed
    assert [str(each) for each in review.warnings] == ["metadata.name: is going away"] * heard
    assert review.steps[0].outcome is Outcome.WARNED


def test_a_ratchet_does_not_repeat_a_warning():
    noisy = rule(Plan, body=lambda request: request.warn("note") or [fault.Invalid("no")])
    old = make(Plan, "a")
    review = Pipeline([noisy], rollouts={"mine": Rollout(ratchet=True)}).review(Request.update(old, old))
    assert [each.message for each in review.warnings] == ["note"]


def test_observers_hear_what_was_stored_once_it_is(caplog):
    heard = {}
    real = plane(
        observers=[DecisionLog(), lambda r: heard.update({r.request.name: (r.committed, len(real.list(Plan)))})]
    )
    with caplog.at_level(logging.INFO):
        real.create(make(Plan, "gold"), on_review=(reviews := []).append)
    real.create(make(Plan, "dry"), dry_run=True)
    with pytest.raises(fault.Invalid):
        real.apply([make(Disk, "good", plan="gold"), make(Disk, "bad", plan="tin")])
    assert heard == {"gold": (True, 1), "dry": (False, 1), "good": (False, 1), "bad": (False, 1)}
    assert json.loads(caplog.messages[0])["id"] == reviews[0].id


def test_observers_hear_of_a_write_that_the_store_fails_to_make():
    class Full(SmallStore):
        def put(self, obj):
            raise OSError

    with pytest.raises(fault.Internal):
        ControlPlane(Full(), Pipeline([], observers=[(reviews := []).append])).create(make(Plan, "a"))
    assert [review.committed for review in reviews] == [False]


def test_a_review_cannot_be_changed():
    with pytest.raises(AttributeError):
        Pipeline([]).review(Request.create(make(Plan, "a"))).denials = ()


@pytest.mark.parametrize("outer", [fault.Unavailable, fault.Forbidden])
@pytest.mark.parametrize("how", ["raised", "yielded"])
def test_a_fault_with_causes_keeps_its_own_class(outer, how):
    def body(request):
        refusal = outer("the registry says no", causes=[fault.NotFound("no such host")])
        if how == "raised":
            raise refusal
        yield refusal

    with pytest.raises(outer, match=r"the registry says no.*no such host"):
        plane(rule(Plan, body=body)).create(make(Plan, "a"))


@pytest.mark.parametrize("patch", [{"spec": {"nope": 1}}, {"metadata": {"labels": {"a": 1}}}, {"metdata": {}}])
def test_a_slip_in_a_mutators_patch_is_not_the_callers_fault(patch):
    with pytest.raises(fault.Internal, match="typo"):
        plane(rules.mutator(Plan, name="typo")(lambda request: request.object.patch(patch))).create(make(Plan, "a"))


@pytest.mark.parametrize(("error", "code"), [(fault.Invalid("no"), "invalid"), (KeyError(), "admission-crashed")])
def test_a_check_that_raises_keeps_its_path_and_hides_nothing(error, code):
    class Raises(Constraint):
        def check(self, value):
            raise error

    @attrs.frozen
    class Inner:
        def check(self):
            raise error

    spec = {"a": Inner, "b": Annotated[int, Raises()], "c": Annotated[int, Range(0, 1)]}
    with pytest.raises(fault.Fault) as refusal:
        make(kind("A", spec), "a", a={}, b=1, c=2).validate()
    found = [(each.field, each.code) for each in refusal.value.leaves()]
    assert found == [("spec.a", code), ("spec.b", code), ("spec.c", "out-of-range")]


@attrs.frozen
class Login:
    password: str = attrs.field(repr=secret)


@pytest.mark.parametrize(("spec", "shown"), [({"password": str}, True), (Login, False)])
def test_a_crash_is_logged_with_its_traceback_but_with_no_secret(spec, shown, caplog):
    account = kind("Account", spec)
    crashing = rule(account, body=lambda request: {}[request.object.spec.password])
    Pipeline([crashing]).review(Request.create(make(account, "a", password="hunter2")))
    assert "KeyError" in caplog.text
    assert __file__ in caplog.text
    assert ("hunter2" in caplog.text) is shown
