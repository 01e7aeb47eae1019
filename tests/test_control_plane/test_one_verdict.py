"""A write gets the same answer from a pipeline, from a dry run and from the real write."""

import random
from collections import Counter

import pytest

from admission import ControlPlane, Mode, Pipeline, Request, Rollout, pipeline_for, rules
from admission.stores import open_store
from fault import Fault, Invalid
from tests.objects import make, without_rules
from tests.test_core.kinds import KINDS, Broker, Queue, changing, checking, queue, short_queues

NAMES = {Queue: "abcde", Broker: "xy"}
DENIALS = {"invalid", "not-unique", "quota-exceeded", "reference-cycle", "reference-not-found", "still-referenced"}
WARNINGS = {"no-broker", "would-mutate"}


@rules.mutator(Queue)
def alias_short_queues(request):
    """What it adds can break `Unique`, so a verdict shows whether the validators saw the mutated object."""
    patch = {"metadata": {"labels": {"size": "short"}}, "spec": {"aliases": ["p"]}}
    return request.object.patch(patch) if request.object.spec.max_length == 1 else request.object


@rules.validator(Queue)
def needs_broker(request):
    if not request.object.spec.broker:
        yield Invalid("should have a broker", code="no-broker", field="spec.broker")


PIPELINE = Pipeline(
    [
        alias_short_queues,
        changing({"spec": {"maxLength": 1000}}, name="usual-length"),
        needs_broker,
        short_queues,
        rules.Quota(Queue, 3),
        rules.Unique(Queue, "spec.aliases[]"),
        *rules.integrity(KINDS),
    ],
    rollouts={"usual-length": Rollout(Mode.WARN), "needs-broker": Rollout(Mode.WARN)},
)


def random_object(rng, kind, name, stored):
    """Most references are to what is stored, or few writes would be allowed."""
    if kind is Broker:
        return make(Broker, name)

    def target(to, chance):
        names = [each for each in NAMES[to] if (to, each) in stored]
        return rng.choice(names if names and rng.random() < 0.8 else NAMES[to]) if rng.random() < chance else None

    return queue(
        name,
        metadata={"labels": {"tier": rng.choice(["front", "back"])}},
        broker=target(Broker, 0.4),
        deadLetter=target(Queue, 0.6),
        maxLength=rng.choice([1, 1, 9000, *[1000] * 6]),
        aliases=rng.sample("pqr", rng.choice([0, 0, 1, 2])),
    )


def random_write(rng, stored, size=1):
    """The objects to write and those to delete."""
    objects, delete = [], []
    for key in rng.sample([(kind, name) for kind in NAMES for name in NAMES[kind]], size):
        if key in stored and rng.random() < 0.3:
            delete.append(stored[key])
        else:
            objects.append(random_object(rng, *key, stored))
    return objects, delete


def key(obj):
    return type(obj), obj.metadata.name


def contents(plane):
    return {key(obj): obj for kind in NAMES for obj in plane.list(kind)}


def single_request(objects, delete, stored, store=None):
    if delete:
        return Request.delete(delete[0], store=store)
    [obj] = objects
    return (
        Request.update(obj, stored[key(obj)], store=store) if key(obj) in stored else Request.create(obj, store=store)
    )


def verdict(denials, warnings, objects):
    def facts(fault):
        return type(fault), fault.code, fault.field, fault.admission, fault.resource

    return {
        "denials": [*map(facts, denials)],
        "warnings": [*map(facts, warnings)],
        "specs": [obj.spec for obj in objects],
        "labels": [obj.metadata.labels for obj in objects],
    }


def answer(write, *arguments, **options):
    warnings = []
    try:
        result = write(*arguments, on_warning=warnings.append, **options)
    except Fault as fault:
        return verdict(fault.leaves(), warnings, [])
    return verdict([], warnings, [result] if type(result) in NAMES else result)


def single_answer(plane, request, **options):
    if request.object is None:
        return answer(plane.delete, type(request.old), request.namespace, request.name, **options)
    return answer(plane.update if request.old else plane.create, request.object, **options)


def codes_in(found):
    return {code for _, code, *_ in found["denials"] + found["warnings"]}


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return "memory:" if request.param == "memory" else f"sqlite:///{tmp_path}/state.db"


@pytest.mark.parametrize("seed", range(3))
def test_a_pipeline_and_a_control_plane_give_one_verdict(store, seed):
    rng, plane = random.Random(seed), ControlPlane(store, PIPELINE)
    met, allowed = set(), Counter()
    for _ in range(250):
        stored = contents(plane)
        request = single_request(*random_write(rng, stored), stored, store)
        review = PIPELINE.review(request)
        expected = verdict(review.denials, review.warnings, [review.object or request.old] if review.allowed else [])
        assert single_answer(plane, request) == expected, request
        met |= codes_in(expected)
        allowed[request.operation] += review.allowed
    assert met == DENIALS | WARNINGS
    assert min(allowed[operation] for operation in ("create", "update", "delete")) >= 5


def test_a_validator_sees_the_same_update_from_a_pipeline_and_from_a_control_plane(store):
    old, seen = ControlPlane(store, without_rules(KINDS)).create(queue()), []
    pipeline = pipeline_for(KINDS, [checking(lambda request: seen.append(request.object))])
    new = old.patch({"spec": {"maxLength": 1}})
    pipeline.admit(Request.update(new, old, store=store))
    ControlPlane(store, pipeline).update(new)
    from_pipeline, from_plane = seen
    assert from_pipeline == from_plane


@pytest.mark.parametrize("shape", ["single", "batch"])
def test_a_dry_run_stores_nothing_and_answers_as_the_real_write(url, shape):
    rng, met, changes = random.Random(0), set(), 0
    with open_store(url, KINDS) as store:
        plane = ControlPlane(store, PIPELINE)

        def write(objects, delete, **options):
            if shape == "batch":
                return answer(plane.apply, objects, delete, **options)
            return single_answer(plane, single_request(objects, delete, stored), **options)

        stored = {}
        for _ in range(80):
            change = random_write(rng, stored, rng.randint(2, 4) if shape == "batch" else 1)
            preview = write(*change, dry_run=True)
            assert contents(plane) == stored, change
            assert write(*change) == preview, change
            met |= codes_in(preview)
            before, stored = stored, contents(plane)
            changes += stored != before
    assert met == DENIALS | WARNINGS
    assert changes >= 10


@pytest.mark.parametrize("shape", ["single", "batch"])
def test_a_dry_run_answers_as_the_real_delete_of_what_an_unknown_kind_references(database_url, shape):
    with open_store(database_url, KINDS) as store:
        broker, _ = ControlPlane(store, PIPELINE).apply([make(Broker, "main"), queue(broker="main")])
    known = [kind for kind in KINDS if kind is not Queue]
    with open_store(database_url, known) as store:
        plane = ControlPlane(store, Pipeline(rules.integrity(known)))
        delete = (plane.apply, [], [broker]) if shape == "batch" else (plane.delete, Broker, "team", "main")
        preview, real = answer(*delete, dry_run=True), answer(*delete)
    if codes_in(real) != {"still-referenced"}:
        pytest.fail(f"the real delete must be refused, but gave {real}")
    assert preview == real
