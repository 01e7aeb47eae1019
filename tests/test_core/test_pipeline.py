import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from admission import Identity, Operation, Phase, Pipeline, Request, rules
from fault import BadRequest, Conflict, Forbidden, Internal, Invalid
from tests.objects import make
from tests.test_core.kinds import (
    KINDS,
    Broker,
    Queue,
    changing,
    checking,
    codes,
    crashes,
    outcomes,
    queue,
    short_queues,
)

CREATE = Request.create(queue())
LONG = Request.create(queue(maxLength=9000))


class Bare:
    """The protocol, with no base class."""

    def __init__(self, admit, phase=Phase.VALIDATING, name="bare"):
        self.admit, self.phase, self.name, self.asked = admit, phase, name, 0

    def handles(self, gvk, operation):
        self.asked += 1
        return gvk == Queue.gvk


def test_mutators_run_before_validators_and_each_phase_in_the_order_given():
    seen = []

    def noting(name, phase):
        return Bare(lambda request: seen.append(name) or request.object, phase, name)

    phases = {"z": Phase.VALIDATING, "y": Phase.MUTATING, "b": Phase.VALIDATING, "a": Phase.MUTATING}
    review = Pipeline(noting(*each) for each in phases.items()).review(CREATE)
    assert seen == list(outcomes(review)) == ["y", "a", "z", "b"]


def test_each_admission_sees_what_the_mutators_before_it_made():
    double = rules.mutator(Queue, name="double")(
        lambda request: request.object.patch({"spec": {"maxLength": request.object.spec.max_length * 2}})
    )
    assert Pipeline([changing({"spec": {"maxLength": 7}}), double]).admit(CREATE).spec.max_length == 14
    assert not Pipeline([short_queues, double]).review(Request.create(queue(maxLength=3000))).allowed


def test_what_a_validator_returns_is_ignored():
    assert Pipeline([Bare(lambda request: queue("other"))]).admit(CREATE) is CREATE.object


def test_a_delete_gives_none_whatever_a_mutator_returns():
    assert Pipeline([Bare(lambda request: request.old, Phase.MUTATING)]).admit(Request.delete(queue())) is None


def test_admit_stops_at_the_first_denial_and_review_gathers_all():
    seen = []
    second = checking(lambda request: seen.append(1) or [Forbidden("no"), Conflict("nor")])
    pipeline = Pipeline([short_queues, second])
    with pytest.raises(Invalid) as caught:
        pipeline.admit(LONG)
    assert (caught.value.admission, caught.value.field, seen) == ("short-queues", "spec.maxLength", [])
    assert [(type(each), each.admission) for each in pipeline.review(LONG).denials] == [
        (Invalid, "short-queues"),
        (Forbidden, "check"),
        (Conflict, "check"),
    ]


def test_a_validator_may_yield_and_then_raise():
    def validate(request):
        yield Invalid("one", code="one")
        raise Invalid("two", code="two")

    assert codes(Pipeline([checking(validate)]).review(CREATE).denials) == ["one", "two"]


def test_steps_tell_what_each_admission_did():
    others = [checking(lambda request: None, "brokers", Broker), checking(lambda request: None, "fine")]
    mutators = [changing({"metadata": {"labels": {"a": "b"}}, "spec": {"broker": "x"}}), changing({}, "idle")]
    review = Pipeline([*others, short_queues, crashes, *mutators]).review(LONG)
    assert outcomes(review) == {
        "change": "mutated",
        "idle": "allowed",
        "brokers": "skipped",
        "fine": "allowed",
        "short-queues": "denied",
        "crashes": "errored",
    }
    assert review.steps[0].changes == ("metadata.labels.a", "spec.broker")
    assert [step.seconds > 0 for step in review.steps] == [True, True, False, True, True, True]


def test_a_review_shows_no_secret():
    rotate = rules.mutator(Broker, name="rotate")(lambda r: r.object.patch({"spec": {"password": "hunter3"}}))
    review = Pipeline([rotate]).review(Request.create(make(Broker, "main", password="hunter2")))
    assert review.steps[0].changes == ("spec.password",)
    assert "hunter" not in repr((review, review.steps, review.request, review.object.spec))


def test_a_crash_is_internal_with_its_cause_chained_and_its_text_left_out():
    with pytest.raises(Internal, match="crashes") as caught:
        Pipeline([crashes]).admit(CREATE)
    assert isinstance(caught.value.__cause__, KeyError)
    assert "hunter2" not in str(caught.value.to_problem())


async def never_awaited():
    raise Invalid("unseen")


@pytest.mark.parametrize(
    "admission",
    [
        checking(lambda request: False),
        checking(lambda request: "too long"),
        checking(lambda request: Invalid("returned, not yielded")),
        checking(lambda request: sys.exit(0)),
        Bare(lambda request: never_awaited()),
        Bare(lambda request: (fault for fault in [Invalid("unseen")])),
    ],
)
def test_a_refusal_of_the_wrong_form_never_allows_the_write(admission):
    assert codes(Pipeline([admission]).review(CREATE).denials) == ["admission-crashed"]


def test_a_crash_in_handles_refuses_the_write():
    admission = Bare(lambda request: None)
    admission.handles = lambda gvk, operation: 1 / 0
    assert codes(Pipeline([admission]).review(CREATE).denials) == ["admission-crashed"]


@pytest.mark.parametrize(
    ("admission", "what"),
    [
        (changing({"metadata": {"name": "other"}}), "metadata.name"),
        (changing({"metadata": {"namespace": "other"}}), "metadata.namespace"),
        (changing({"metadata": {"uid": "1"}}), "metadata.uid"),
        (changing({"metadata": {"resourceVersion": "1"}}), "metadata.resourceVersion"),
        (changing({"metadata": {"generation": 9}}), "metadata.generation"),
        (changing({"metadata": {"creationTimestamp": "2020-01-01T00:00:00Z"}}), "metadata.creationTimestamp"),
        (changing({"status": {"depth": 1}}), "status"),
        (Bare(lambda request: make(Broker, "jobs"), Phase.MUTATING, "change"), "kind"),
        (Bare(lambda request: None, Phase.MUTATING, "change"), "kind"),
    ],
)
def test_a_mutator_may_not_change_what_the_server_owns(admission, what):
    review = Pipeline([admission]).review(CREATE)
    [fault] = review.denials
    assert (type(fault), fault.code, fault.admission) == (Internal, "illegal-mutation", "change")
    assert what in fault.message
    assert review.object is CREATE.object


def test_a_status_update_is_seen_only_by_those_that_ask_and_may_not_touch_the_spec():
    request = Request(Operation.UPDATE_STATUS, Queue.gvk, LONG.object, LONG.object)
    status = (Operation.UPDATE_STATUS,)
    pipeline = Pipeline([short_queues, changing({"status": {"depth": 3}}, operations=status)])
    assert pipeline.admit(request).status.depth == 3
    review = Pipeline([changing({"spec": {"maxLength": 1}}, operations=status)]).review(request)
    assert codes(review.denials) == ["illegal-mutation"]


def test_a_validator_cannot_change_what_the_next_one_sees():
    request = Request.create(queue(options={"a": [1]}))
    review = Pipeline([checking(lambda request: request.object.spec.options["a"].append(2))]).review(request)
    assert (codes(review.denials), review.object.spec.options) == (["admission-crashed"], {"a": [1]})


@pytest.mark.parametrize(
    "contradictory",
    [
        Request(Operation.CREATE, Broker.gvk, queue()),
        Request(Operation.CREATE, Queue.gvk, queue(), queue()),
        Request(Operation.UPDATE, Queue.gvk, queue()),
        Request(Operation.DELETE, Queue.gvk, queue(), queue()),
        Request.update(queue(), queue("other")),
        Request.update(queue(), queue(namespace="other")),
        Request.update(queue(), make(Broker, "jobs")),
    ],
)
def test_a_request_that_contradicts_itself_is_refused(contradictory):
    with pytest.raises(BadRequest):
        Pipeline([]).admit(contradictory)


def test_a_request_is_anonymous_by_default_and_cannot_change():
    assert (CREATE.identity, CREATE.old, CREATE.dry_run) == (Identity("anonymous"), None, False)
    with pytest.raises(AttributeError):
        CREATE.object = queue("other")


def test_an_operation_may_be_given_by_its_name_but_not_misspelt():
    assert Request("delete", Queue.gvk, old=queue()).operation is Operation.DELETE
    assert Pipeline(rules.integrity(KINDS)).handles(Broker.gvk, "delete")
    with pytest.raises(ValueError, match="remove"):
        Request("remove", Queue.gvk, old=queue())


def test_handles_goes_by_kind_and_operation():
    pipeline = Pipeline([short_queues])
    assert [pipeline.handles(Queue.gvk, each) for each in Operation] == [True, True, False, False]
    assert not pipeline.handles(Broker.gvk, Operation.CREATE)
    assert not pipeline.handles(Queue.gvk._replace(group="example.org"), Operation.CREATE)


def test_500_admissions_for_other_kinds_are_asked_once_and_never_run():
    ran = []
    unrelated = [Bare(ran.append, name=f"rule-{n}") for n in range(500)]
    pipeline = Pipeline(unrelated)
    for _ in range(20):
        pipeline.admit(Request.create(make(Broker, "main")))
    assert ({each.asked for each in unrelated}, ran) == ({1}, [])


def test_a_pipeline_keeps_the_admissions_it_was_built_with():
    admissions = [short_queues]
    pipeline = Pipeline(admissions)
    admissions.clear()
    assert not pipeline.review(LONG).allowed


def test_threads_share_a_pipeline():
    pipeline, lengths = Pipeline([changing({"spec": {"broker": "b"}}), short_queues]), range(4900, 5100)
    with ThreadPoolExecutor(8) as pool:
        reviews = pool.map(lambda n: pipeline.review(Request.create(queue(maxLength=n))), lengths)
    assert [(each.object.spec.max_length, each.allowed) for each in reviews] == [(n, n <= 5000) for n in lengths]


def test_building_the_built_in_pipeline_loads_no_heavy_library():
    script = "import admission, sys; admission.Pipeline(admission.builtin.admissions()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"yaml", "cedarpy", "jsonschema", "click", "sqlite3", "psycopg", "admission.stores"} & set(loaded)


@pytest.mark.parametrize("result", [Invalid("no"), [Invalid("no")]])
def test_a_fault_that_is_returned_instead_of_raised_does_not_allow_the_write(result):
    assert codes(Pipeline([Bare(lambda request: result)]).review(CREATE).denials) == ["admission-crashed"]
