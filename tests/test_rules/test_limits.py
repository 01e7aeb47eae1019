"""Quotas and uniqueness as a multi-tenant service needs them."""

import contextlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, strategies as st

import fault
from admission import ControlPlane, Operation, Request, builtin, pipeline_for, rules
from admission.stores import open_store
from admission.testing import assert_allowed, assert_denied, assert_skipped, stored
from api_types import Quantity
from api_types.v1alpha1 import KVStore
from tests.objects import kind, make
from tests.test_control_plane.stores import SmallStore
from tests.test_webhook.simulation import Simulation, document

TEXT = (str | None, None)
FIELDS = {"zone": TEXT, "host": TEXT, "tags": (tuple[str, ...], ()), "size": (Quantity | None, None)}
Record = kind("Record", FIELDS, status_type=dict[str, str], indexes=("spec.zone", "spec.host"))
BOTH = ("spec.zone", "spec.host")


def create(*others, **spec):
    return Request.create(make(Record, "new", **spec), store=stored(*others))


@pytest.mark.parametrize(
    "rule",
    [
        lambda n: rules.Quota(Record, n),
        lambda n: rules.MaxSize(Record, "spec", n),
        lambda n: rules.Sum(Record, "spec.size", n),
    ],
)
def test_a_limit_of_zero_allows_nothing_and_none_is_no_limit(rule):
    assert_denied(rule(0), create(size="1"))
    assert_allowed(rule(None), create(size="1"))


@pytest.mark.parametrize("limit", [0, -1])
def test_the_bundled_quotas_are_still_switched_off_by_zero(limit):
    assert_allowed(builtin.KVStoreQuota(limit), Request.create(make(KVStore, "a")))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: rules.Quota(Record, -1), "for no limit, pass None"),
        (lambda: rules.MaxSize(Record, "spec", -1), "for no limit, pass None"),
        (lambda: rules.Quota(Record, 1, per="spec.zome"), "spec.zome"),
        (lambda: rules.Quota(Record, 1, message="at most {max}"), r"only \{limit\}, \{used\}"),
        (lambda: rules.Unique(Record, "spec.host", message="{value} is taken"), "no figure"),
        (lambda: rules.Unique(Record, ()), "one or more paths"),
        (lambda: rules.Unique(Record, "spec.host", key="lower"), "a function as key"),
        (lambda: rules.Immutable(Record, "spec.host", operations=["create"]), "one or more of these: update"),
        (lambda: rules.Quota(Record, 1, operations=[]), "one or more of these: create"),
    ],
)
def test_a_mistake_is_refused_when_the_rule_is_made(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (rules.Quota(Record, lambda request: 1, message="{used} of {limit} used"), "1 of 1 used"),
        (rules.Sum(Record, "spec.size", "3Gi", message="{used}+{asked}>{limit}"), "2Gi+2Gi>3Gi"),
        (rules.MaxSize(Record, "spec.host", 2, message="{size} is over {limit} {{bytes}}"), "5 is over 2 {bytes}"),
        (rules.Unique(Record, "spec.host", message="Choose another host"), "Choose another host"),
        (rules.Cedar("forbid (principal, action, resource);", message="Ask an admin"), "Ask an admin"),
    ],
)
def test_a_message_of_your_own_may_use_the_rules_figures(rule, message):
    spec = {"host": "www", "size": "2Gi"}
    assert assert_denied(rule, create(make(Record, "old", **spec), **spec)).message == message


def test_operations_narrow_when_a_rule_runs():
    only_new = [Operation.CREATE]
    narrowed = [
        rules.Defaults(Record, {"spec": {"host": "www"}}, operations=only_new),
        rules.Unique(Record, "spec.zone", operations=only_new),
        rules.Cedar("forbid (principal, action, resource);", operations=only_new),
    ]
    assert_skipped(narrowed, Request.update(make(Record, "a", zone="b"), make(Record, "a")))


@pytest.mark.parametrize("rule", [rules.Unique(Record, "status.ip"), rules.MaxSize(Record, "status", 3)])
def test_a_rule_on_the_status_runs_on_a_write_of_the_status(rule):
    old, (new, other) = make(Record, "a"), (make(Record, name, status={"ip": "::1"}) for name in "ab")
    assert_denied(rule, Request(Operation.UPDATE_STATUS, Record.gvk, new, old, store=stored(old, other)))


def test_a_sum_refuses_a_negative_amount_but_lets_a_stored_one_be_edited_or_deleted():
    rule, credit = rules.Sum(Record, "spec.size", "1Gi"), make(Record, "a", size="-1Ti")
    assert_denied(rule, create(size="-1"), code="out-of-range", field="spec.size")
    assert_allowed(rule, Request.update(credit.patch({"spec": {"host": "www"}}), credit, store=stored(credit)))
    assert_skipped(rule, Request.delete(credit))


def test_a_cedar_gate_works_on_a_kind_named_action():
    gate = rules.Cedar("permit (principal, action, resource is ActionResource);")
    assert_allowed(gate, Request.create(make(kind("Action"), "a")))


def groups(objects, of):
    return Counter(each for obj in objects for each in set(of(obj)) if None not in each)


FORMS = {
    "per zone": (rules.Quota(Record, 2, per="spec.zone"), 2, lambda o: [(o.metadata.namespace, o.spec.zone)]),
    "per tag": (
        rules.Quota(Record, 2, per="spec.tags[]"),
        2,
        lambda o: [(o.metadata.namespace, t) for t in o.spec.tags],
    ),
    "together": (rules.Unique(Record, BOTH), 1, lambda o: [(o.metadata.namespace, o.spec.zone, o.spec.host)]),
    "each tag in a zone": (
        rules.Unique(Record, ("spec.zone", "spec.tags[]")),
        1,
        lambda o: [(o.metadata.namespace, o.spec.zone, tag) for tag in o.spec.tags],
    ),
    "by key": (
        rules.Unique(Record, "spec.host", str.lower, across_namespaces=True),
        1,
        lambda o: [(o.spec.host and o.spec.host.lower(),)],
    ),
    "everywhere": (rules.Unique(Record, BOTH, across_namespaces=True), 1, lambda o: [(o.spec.zone, o.spec.host)]),
}
WORDS = st.sampled_from([None, "a", "A", "b"])
RECORDS = st.builds(
    lambda name, **parts: make(Record, name, **parts),
    st.sampled_from("wxyz"),
    namespace=st.sampled_from(["one", "two"]),
    zone=WORDS,
    host=WORDS,
    tags=st.lists(st.sampled_from("st"), max_size=2),
)


def place(obj):
    return obj.metadata.namespace, obj.metadata.name


@pytest.mark.parametrize("form", FORMS)
@given(st.lists(st.lists(RECORDS, min_size=1, max_size=4, unique_by=place), max_size=5), st.booleans())
def test_a_batch_passes_just_if_its_end_state_keeps_the_rule(form, batches, is_indexed):
    rule, most, of = FORMS[form]
    store, state = open_store("memory:", [Record]) if is_indexed else SmallStore(), {}
    plane = ControlPlane(store, pipeline_for([Record], [rule]))
    for batch in batches:
        end = state | {place(obj): obj for obj in batch}
        is_sound = max(groups(end.values(), of).values(), default=0) <= most
        with contextlib.nullcontext() if is_sound else pytest.raises((fault.Conflict, fault.Forbidden)):
            plane.apply(batch)
            state = end


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("where", ["memory", "sqlite", "postgres"])
def test_racing_writers_keep_the_rule(form, where, request, tmp_path):
    rule, most, of = FORMS[form]
    urls = {"memory": "memory:", "sqlite": f"sqlite:///{tmp_path}/state.db"}
    with open_store(urls.get(where) or request.getfixturevalue("postgres_url"), [Record]) as store:
        plane = ControlPlane(store, pipeline_for([Record], [rule]))

        def write(number):
            value, namespace = f"v{number // 8}", f"n{number % 8}" if rule.across_namespaces else "team"
            with contextlib.suppress(fault.Conflict, fault.Forbidden):
                plane.create(make(Record, f"r{number}", namespace=namespace, zone=value, host=value, tags=[value]))

        with ThreadPoolExecutor(8) as threads:
            list(threads.map(write, range(48)))
        assert list(groups(plane.list(Record), of).values()) == [most] * 6


@pytest.mark.parametrize("rule", [rules.Quota(Record, 5000, per="spec.zone"), rules.Unique(Record, BOTH)])
@pytest.mark.parametrize("shared_by_all", ["zone", "host"])
def test_a_write_decodes_no_more_in_a_large_namespace(database_url, monkeypatch, rule, shared_by_all):
    def record(number):
        return make(Record, f"r{number}", **{"zone": f"z{number}", "host": f"h{number}", shared_by_all: "same"})

    def decoded_by_a_write(numbers):
        plane.apply(map(record, numbers[1:]))
        new, decoded, decode = record(numbers[0]), [], Record.from_dict
        with monkeypatch.context() as patch:
            patch.setattr(Record, "from_dict", lambda *given, **options: decoded.append(1) or decode(*given, **options))
            plane.create(new)
        return len(decoded)

    with open_store(database_url, [Record]) as store:
        plane = ControlPlane(store, pipeline_for([Record], [rule]))
        assert decoded_by_a_write(range(40)) >= decoded_by_a_write(range(40, 400))


@pytest.mark.parametrize(
    ("count", "second", "outcome"), [(1, "other", "stored"), (1, "h0", "lock-timeout"), (60, "other", "lock-timeout")]
)
def test_on_postgres_a_tenant_waits_only_for_a_write_that_takes_the_same_value(postgres_url, count, second, outcome):
    outcomes = []

    @rules.validator(Record)
    def writes_meanwhile(request):
        if request.name == "r0":
            try:
                outcomes.append(other.create(make(Record, "b", namespace="two", host=second)) and "stored")
            except fault.Fault as refusal:
                outcomes.append(refusal.code)

    unique = rules.Unique(Record, "spec.host", across_namespaces=True)
    with open_store(postgres_url, [Record], lock_timeout=0.3) as store:
        plane, other = (
            ControlPlane(store, pipeline_for([Record], [unique, *each])) for each in ([writes_meanwhile], [])
        )
        plane.apply(make(Record, f"r{number}", namespace="one", host=f"h{number}") for number in range(count))
    assert outcomes == [outcome]


@pytest.mark.parametrize("form", FORMS)
def test_the_webhook_keeps_the_rule_among_writes_that_are_admitted_and_not_yet_stored(form):
    rule, most, _ = FORMS[form]
    cluster, spec = Simulation(kinds=[Record], admissions=[rule]), {"zone": "z", "host": "h", "tags": ["t"]}
    sent = [cluster.put(document(Record, f"r{number}", **spec)) for number in range(most + 1)]
    assert [each.code for each in sent] == [200] * most + [429]  # it depends on writes that may not be stored
    assert all(map(cluster.commit, sent[:most]))
    cluster.deliver_all()
    assert cluster.put(sent[-1].new).code in (403, 409)
