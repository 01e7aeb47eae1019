import contextlib

import pytest

from admission import ControlPlane, Identity, Mode, Rollout, builtin, pipeline_for, rules
from admission.control_plane import _edits
from admission.stores import open_store
from fault import BadRequest, Conflict, Forbidden, Internal, Invalid, NotFound, Unavailable
from tests.objects import make, without_rules
from tests.test_control_plane.stores import SmallStore, Watched
from tests.test_core.kinds import KINDS, Broker, Queue, Region, changing, checking, codes, queue, short_queues

JOBS = Queue, "team", "jobs"
SHORTER = {"spec": {"maxLength": 1}}
FORGED = {"uid": "mine", "generation": 7, "creationTimestamp": "2001-01-01T00:00:00Z"}
WRITES = {
    "create": lambda plane, **options: plane.create(queue("new"), **options),
    "update": lambda plane, **options: plane.update(queue(maxLength=1), **options),
    "update_status": lambda plane, **options: plane.update_status(queue(status={"depth": 1}), **options),
    "patch": lambda plane, **options: plane.patch(*JOBS, SHORTER, **options),
    "patch_status": lambda plane, **options: plane.patch_status(*JOBS, {"status": {"depth": 1}}, **options),
    "delete": lambda plane, **options: plane.delete(*JOBS, **options),
    "apply": lambda plane, **options: plane.apply([queue("new")], [queue()], **options)[0],
}


@pytest.fixture
def plane(store):
    return ControlPlane(store, pipeline_for(KINDS, [builtin.Validate(), short_queues, *rules.integrity(KINDS)]))


def names(objects):
    return [obj.metadata.name for obj in objects]


def test_a_create_ignores_what_the_server_owns(plane):
    made = plane.create(queue(metadata=FORGED | {"resourceVersion": "5"}, status={"depth": 9}))
    assert (made.metadata.generation, made.status, made) == (1, None, plane.get(*JOBS))
    assert made.metadata.uid not in (None, "mine")
    assert made.metadata.resource_version not in (None, "5")
    assert made.metadata.creation_timestamp.year != 2001


def test_an_update_that_changes_nothing_of_the_callers_writes_nothing(store):
    plane = ControlPlane(watched := Watched(store), pipeline_for(KINDS, [changing(SHORTER)]))
    made = plane.create(queue())
    assert plane.update(queue(metadata=FORGED, status={"depth": 9})) == made
    assert watched.calls["put"] == 1


def test_every_change_moves_the_version_but_only_the_spec_moves_the_generation(plane):
    history = [
        plane.create(queue(options=1)),
        plane.patch(*JOBS, {"metadata": {"labels": {"a": "b"}}}),
        plane.update_status(queue(status={"depth": 2})),
        plane.update(queue(options=True)),
    ]
    assert [obj.metadata.generation for obj in history] == [1, 1, 1, 2]
    assert len({obj.metadata.resource_version for obj in history}) == 4
    assert len({(obj.metadata.uid, obj.metadata.creation_timestamp) for obj in history}) == 1


def test_status_and_the_rest_are_written_apart(plane):
    plane.create(queue())
    reported = plane.update_status(queue(maxLength=9000, metadata={"labels": {"a": "b"}}, status={"depth": 2}))
    assert (reported.spec.max_length, reported.metadata.labels, reported.status.depth) == (1000, {}, 2)
    assert plane.patch(*JOBS, SHORTER | {"status": {"depth": 3}}).status.depth == 2
    assert plane.patch_status(*JOBS, {"spec": {"maxLength": 2}, "status": {"depth": 3}}).spec.max_length == 1


@pytest.mark.parametrize(
    "write",
    [
        lambda plane, old: plane.update(old),
        lambda plane, old: plane.update_status(old),
        lambda plane, old: plane.patch(*JOBS, {"metadata": {"resourceVersion": old.metadata.resource_version}}),
        lambda plane, old: plane.delete(*JOBS, resource_version=old.metadata.resource_version),
        lambda plane, old: plane.delete(*JOBS, uid=old.metadata.uid),
        lambda plane, old: plane.apply([old]),
        lambda plane, old: plane.apply([], [old]),
    ],
)
def test_a_precondition_holds_for_the_stored_object_only_not_an_earlier_namesake(plane, write):
    earlier = plane.create(queue())
    plane.delete(*JOBS)
    current = plane.create(queue())
    with pytest.raises(Conflict) as caught:
        write(plane, earlier)
    assert (caught.value.code, plane.get(*JOBS)) == ("stale-version", current)
    write(plane, current)


@pytest.mark.parametrize(
    ("write", "fault", "code"),
    [
        (lambda plane: plane.create(queue()), Conflict, "already-exists"),
        (lambda plane: plane.delete(Broker, "team", "main"), Conflict, "still-referenced"),
        (lambda plane: plane.get(Queue, "far", "jobs"), NotFound, "not-found"),
        (lambda plane: plane.update(queue("gone")), NotFound, "not-found"),
        (lambda plane: plane.patch(Queue, "team", "gone", {}), NotFound, "not-found"),
        (lambda plane: plane.delete(Queue, "team", "gone"), NotFound, "not-found"),
        (lambda plane: plane.delete(Queue, None, "jobs"), BadRequest, "bad-request"),
        (lambda plane: plane.patch(*JOBS, {"metadata": {"name": "other"}}), BadRequest, "bad-request"),
        (lambda plane: plane.patch(*JOBS, {"metadata": {"namespace": "far"}}), BadRequest, "bad-request"),
        (lambda plane: plane.patch(*JOBS, {"spec": {"maxLenght": 1}}), Invalid, "unknown-field"),
        (lambda plane: plane.patch(*JOBS, {"spec": {"maxLength": 9000}}), Invalid, "invalid"),
        (lambda plane: plane.list(Queue, limit=0), BadRequest, "bad-request"),
        (lambda plane: plane.list(Queue, after="é"), BadRequest, "invalid-token"),
        (lambda plane: plane.list(Queue, after="WzFd"), BadRequest, "invalid-token"),
        (lambda plane: plane.list(Queue, labels="a in b"), BadRequest, "invalid-selector"),
    ],
)
def test_a_refusal_changes_nothing(plane, write, fault, code):
    before = plane.apply([queue(broker="main"), make(Broker, "main")])
    with pytest.raises(fault) as caught:
        write(plane)
    assert (caught.value.code, plane.list(Queue) + plane.list(Broker)) == (code, before)


def test_a_refusal_has_the_class_of_its_first_denial_and_carries_all(store):
    plane = ControlPlane(store, pipeline_for(KINDS, [checking(lambda request: [Forbidden("no")]), short_queues]))
    with pytest.raises(Forbidden) as caught:
        plane.create(queue(maxLength=9000))
    assert [cause.admission for cause in caught.value.causes] == ["check", "short-queues"]


def test_a_generated_name_is_free_and_fits(plane, monkeypatch):
    assert len(plane.create(queue("", metadata={"generateName": "x" * 62})).metadata.name) == 63
    suffixes = iter("aababc")
    monkeypatch.setattr(_edits, "generated_name", lambda prefix: prefix + next(suffixes))
    nameless = queue("", metadata={"generateName": "job-"})
    assert names([plane.create(nameless), *plane.apply([nameless, nameless])]) == ["job-a", "job-b", "job-c"]


@pytest.mark.parametrize("write", WRITES)
def test_every_write_takes_an_identity_a_dry_run_and_a_callback_for_warnings(plane, store, write):
    before, warnings = [plane.create(queue())], []
    rule = checking(lambda request: [Invalid(f"{request.identity.subject} {request.dry_run}")])
    plane = ControlPlane(store, pipeline_for(KINDS, [rule], rollouts={"check": Rollout(Mode.WARN)}))
    with pytest.raises(TypeError, match="dryrun"):
        WRITES[write](plane, dryrun=True)
    tried = WRITES[write](plane, identity=Identity("ann"), dry_run=True, on_warning=warnings.append)
    assert ({warning.message for warning in warnings}, plane.list(Queue)) == ({"ann True"}, before)
    done = WRITES[write](plane)
    assert (done.spec, done.status, done.metadata.generation) == (tried.spec, tried.status, tried.metadata.generation)
    assert plane.list(Queue) != before


@pytest.mark.parametrize("limit", [None, 1, 2, 3, 600])
@pytest.mark.parametrize(
    ("namespace", "labels", "expected"),
    [(None, "", "zabc"), ("team", "", "abc"), (None, "odd", "zac"), ("team", {"odd": "yes"}, "ac"), ("none", "", "")],
)
def test_pages_give_each_match_once_in_order(plane, limit, namespace, labels, expected):
    odd = {"labels": {"odd": "yes"}}
    plane.apply(
        [queue("c", metadata=odd), queue("z", namespace="far", metadata=odd), queue("a", metadata=odd), queue("b")]
    )
    pages = [plane.list(Queue, namespace, labels=labels, limit=limit)]
    while pages[-1].next:
        pages.append(plane.list(Queue, namespace, labels=labels, limit=limit, after=pages[-1].next))
    size = limit or 9
    assert ["".join(names(p)) for p in pages] == [expected[n : n + size] for n in range(0, len(expected) or 1, size)]


def test_paging_survives_the_deletion_of_the_last_object_seen(plane):
    plane.apply(map(queue, "abc"))
    first = plane.list(Queue, limit=1)
    plane.delete(Queue, "team", "a")
    assert names(plane.list(Queue, after=first.next)) == ["b", "c"]


def test_a_write_asks_for_the_locks_of_its_objects():
    plane = ControlPlane(store := SmallStore(), without_rules(KINDS))
    plane.create(queue())
    plane.create(make(Region, "eu"))
    plane.apply([queue(namespace="far")], [queue()])
    plane.delete(Region, "ignored", "eu")
    assert store.locked == [{"team"}, {None}, {"team", "far"}, {None}]


def test_waiting_too_long_for_the_lock_is_unavailable():
    store = open_store("memory:", KINDS, lock_timeout=0.01)
    with store.transaction({"team"}), pytest.raises(Unavailable):
        ControlPlane(store, without_rules(KINDS)).create(queue())


@pytest.mark.parametrize("method", ["transaction", "list", "put"])
def test_a_failing_store_is_internal_and_writes_nothing(method):
    def fail(self, *arguments):
        raise OSError("hunter2")

    store = type("Failing", (SmallStore,), {method: fail})()
    with pytest.raises(Internal) as caught:
        ControlPlane(store, without_rules(KINDS)).apply([queue("a"), queue("b")])
    assert (str(caught.value), type(caught.value.__cause__), store.objects) == ("the store failed", OSError, {})


def test_a_read_that_fails_in_a_lenient_rule_refuses_the_whole_set():
    class NoBrokers(SmallStore):
        def list(self, kind, namespace):
            return 1 / 0 if kind is Broker else super().list(kind, namespace)

    def careless(request):
        with contextlib.suppress(Exception):
            request.store.list(Broker, "team")

    plane = ControlPlane(
        NoBrokers(), pipeline_for(KINDS, [checking(careless)], rollouts={"check": Rollout(Mode.AUDIT)})
    )
    with pytest.raises(Internal) as caught:
        plane.apply([queue("a"), queue("b")])
    assert (set(codes(caught.value.leaves())), plane.list(Queue)) == ({"store-failed"}, [])
    with pytest.raises(Internal):
        plane.list(Broker)
