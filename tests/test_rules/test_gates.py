"""Gates, and Cedar as one."""

import pydantic
import pytest

import fault
from admission import ControlPlane, Gate, Identity, Operation, Request, Rollout, pipeline_for, rules, testing
from admission.stores import open_store
from api_types import Reference
from tests.objects import kind, make


class Spec(pydantic.BaseModel):
    nodes: int = 1
    share: float = 0.5
    extra: dict = {}
    password: pydantic.SecretStr | None = None


Project = kind("Project", {"members": (tuple[str, ...], ())}, namespaced=False)
Cluster = kind("Cluster", Spec, references=(Reference("metadata.namespace", to=Project),))
KINDS = (Project, Cluster)
ADA, EVE = Identity("ada", ["admins"]), Identity("eve")


@rules.gate(Cluster, Project)
def members_only(request):
    project = request.store.get(Project, None, request.namespace or request.name)
    if project is None or request.identity.subject not in project.spec.members:
        yield fault.Forbidden("members only")


def plane(*admissions, **options):
    store = open_store("memory:", KINDS)
    ControlPlane(store, pipeline_for(KINDS)).apply([make(Project, "team", members=["ada"]), make(Cluster, "a")])
    return ControlPlane(store, pipeline_for(KINDS, admissions, **options))


STALE = {"resourceVersion": "1"}
OBSTACLES = {
    "taken": (lambda p, **o: p.create(make(Cluster, "a"), **o), fault.Conflict),
    "update missing": (lambda p, **o: p.update(make(Cluster, "b"), **o), fault.NotFound),
    "status missing": (lambda p, **o: p.update_status(make(Cluster, "b"), **o), fault.NotFound),
    "patch missing": (lambda p, **o: p.patch(Cluster, "team", "b", {}, **o), fault.NotFound),
    "delete missing": (lambda p, **o: p.delete(Cluster, "team", "b", **o), fault.NotFound),
    "stale": (lambda p, **o: p.delete(Cluster, "team", "a", uid="other", **o), fault.Conflict),
    "bad patch": (lambda p, **o: p.patch(Cluster, "team", "a", {"spec": {"x": 1}}, **o), fault.Invalid),
    "referenced": (lambda p, **o: p.delete(Project, None, "team", **o), fault.Conflict),
    "batch": (lambda p, **o: p.apply([make(Cluster, "b", metadata=STALE)], [make(Cluster, "c")], **o), fault.Conflict),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
@pytest.mark.parametrize(
    "gate", [members_only, rules.Cedar('permit (principal in Group::"admins", action, resource);')]
)
def test_only_a_caller_who_passes_the_gate_learns_what_is_stored(obstacle, gate):
    write, told = OBSTACLES[obstacle]
    with pytest.raises(told):
        write(plane(gate), identity=ADA)
    with pytest.raises(fault.Forbidden) as refusal:
        write(plane(gate), identity=EVE)
    assert {each.admission for each in refusal.value.leaves()} == {gate.name}


def test_a_gate_that_crashes_on_a_missing_object_denies():
    small = rules.gate(Cluster, name="small")(lambda request: [fault.Forbidden("large")] * (request.old.spec.nodes > 3))
    with pytest.raises(fault.Forbidden, match="small does not allow this"):
        plane(small).delete(Cluster, "team", "b")


def test_nobody_grants_and_uses_a_right_in_one_batch():
    class Clusters(Gate):
        name, kinds = "clusters", (Cluster,)

        def check(self, request):
            return members_only.check(request)

    ran = []
    real = plane(rules.mutator(Project, name="later")(lambda request: ran.append(1) or request.object), Clusters())
    with pytest.raises(fault.Forbidden):
        real.apply([make(Project, "team", members=["eve"]), make(Cluster, "b")], identity=EVE)
    assert not ran


def test_an_audit_runs_no_gate():
    assert [review.allowed for review in plane(members_only).audit(KINDS)] == [True, True]


def test_a_status_from_files_meets_the_rules_for_status_writes():
    job = kind("Job", {"n": (int, 0)}, status_type=dict[str, str])
    final = rules.validator(job, operations=[Operation.UPDATE_STATUS], name="final")(
        lambda request: [fault.Conflict("is final")] if request.old.status else ()
    )
    real = ControlPlane(open_store("memory:", [job]), pipeline_for([job], [final]))
    assert real.sync([make(job, "j", status={"phase": "done"})])[0].committed
    assert real.sync([make(job, "j", status={"phase": "done"}, n=1)])[0].committed
    [review] = real.sync([make(job, "j", status={"phase": "new"})])
    assert [step.admission for step in review.steps if step.faults] == ["final"]


def cedar(condition, **options):
    return rules.Cedar(f'@id("mine") permit (principal, action, resource) when {{ {condition} }};', **options)


@pytest.mark.parametrize(
    "condition",
    [
        'principal == User::"ada" && principal in Group::"admins"',
        'action == Action::"update" && resource == Cluster::"team/a" && resource in Namespace::"team"',
        "context.object.spec.nodes == 2 && context.old.spec.nodes == 1",
        'context.object.spec.share.lessThan(decimal("0.6"))',
        "!(context.object.spec has password)",
        "context.object.spec.extra == {}",
    ],
)
def test_cedar_is_told_of_the_request(condition):
    extra = {"__entity": {"type": "User", "id": "ada"}, "nothing": None}
    new = make(Cluster, "a", nodes=2, password="x", extra=extra)
    request = Request.update(new, make(Cluster, "a"), identity=ADA)
    testing.assert_allowed(cedar(condition), request)
    testing.assert_denied(cedar(f"!({condition})"), request, code="policy-denied")


def test_a_subject_stays_text():
    request = Request.create(make(Cluster, "a"), identity=Identity('x" || true || "'))
    testing.assert_denied(cedar('principal == User::"x"'), request)


SCHEMA = """entity Group, Namespace; entity User in [Group] { level: Long }; entity Cluster in [Namespace];
action create appliesTo { principal: User, resource: Cluster };"""


def test_entities_add_to_the_principal_and_follow_the_schema():
    def entities(request):
        return [{"uid": {"type": "User", "id": request.identity.subject}, "attrs": {"level": 3}}]

    gate = cedar('principal.level > 2 && principal in Group::"admins"', entities=entities, schema=SCHEMA)
    testing.assert_allowed(gate, Request.create(make(Cluster, "a"), identity=ADA))
    with pytest.raises(ValueError, match="schema"):
        cedar("principal.rank > 2", schema=SCHEMA)


def test_a_policy_that_errors_refuses_and_quotes_no_value():
    text = 'permit (principal, action, resource); @id("ip") forbid (principal, action, resource) when '
    gate = rules.Cedar(text + "{ ip(context.object.spec.extra.a).isLoopback() };")
    failure = testing.assert_failed(gate, Request.create(make(Cluster, "a", extra={"a": "swordfish"})))
    assert '"ip"' in failure.message and "swordfish" not in failure.message
    with pytest.raises(fault.Internal, match="does not have the attribute `a`"):
        plane(gate).create(make(Cluster, "b"))


@pytest.mark.parametrize(
    "text", ["", "permit (", "permit (principal == ?principal, action, resource);", "(" * 5000 + ")" * 5000]
)
def test_broken_policies_fail_at_construction(text):
    with pytest.raises(ValueError, match="Cedar policies"):
        rules.Cedar(text)


def test_a_ratchet_excuses_no_stranger():
    with pytest.raises(fault.Forbidden):
        plane(members_only, rollouts={"members-only": Rollout(ratchet=True)}).update(make(Cluster, "a"), identity=EVE)


def test_a_forbid_is_named_only_to_a_caller_whom_something_permits():
    forbid = '@id("small") forbid (principal, action, resource) when { context.old.spec.nodes == 1 };'
    real = plane(rules.Cedar('permit (principal in Group::"admins", action, resource);' + forbid))
    for caller, name, words in (
        (ADA, "a", '"small"'),
        (EVE, "a", "no policy permits"),
        (EVE, "b", "no policy permits"),
    ):
        with pytest.raises(fault.Forbidden, match=words):
            real.delete(Cluster, "team", name, identity=caller)


def test_a_policy_may_have_a_long_condition():
    gate = cedar(" || ".join(f'principal == User::"u{number}"' for number in range(600)))
    testing.assert_allowed(gate, Request.delete(make(Cluster, "a"), identity=Identity("u599")))
    testing.assert_denied(gate, Request.delete(make(Cluster, "a"), identity=EVE))


def test_forbids_alone_permit_nothing():
    gate = rules.Cedar('@note("{;") forbid (principal, action, resource) when { true }; // the end;')
    testing.assert_denied(gate, Request.delete(make(Cluster, "a")), match="no policy permits")


def test_cedar_sees_a_field_that_is_at_a_false_default():
    Zone = kind("Zone", {"public": (bool, False)})
    text = "permit (principal, action, resource) unless { context.object.spec.public };"
    pipeline = pipeline_for([Zone], [rules.Cedar(text)])
    reviews = [pipeline.review(Request.create(make(Zone, "a", public=each))) for each in (False, True)]
    assert [[each.code for each in review.denials] for review in reviews] == [[], ["policy-denied"]]
