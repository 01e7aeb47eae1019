import contextlib
import datetime
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection, migrations, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import F, signals
from django.test.utils import CaptureQueriesContext

from admission import Mode, Operation, Rollout, rules
from admission.django import kind_of
from fault import Fault, Forbidden, Unavailable
from tests.test_django.dns.models import Alias, Key, Label, Mail, Org, Record, Relay, Seat, Zone
from tests.test_django.ways import Records, load
from tests.test_tables import naive

Through = Record.labels.through


def stored():
    return [[*model.objects.order_by("pk").values()] for model in (Zone, Record, Mail, Through, Key, Seat)]


@contextlib.contextmanager
def refused(code):
    """Inside a transaction, which must stay usable and then commits."""
    before = stored()
    with transaction.atomic():
        with pytest.raises(Fault) as refusal:
            yield
        assert {each.code for each in refusal.value.leaves()} == {code}
        assert stored() == before
    assert stored() == before


def new(model=Record, **values):
    return model(**{"zone_id": 2, "name": "NEW", "ttl": 300} | values)


def watching(kind, seen):
    return rules.validator(kind, name=f"watch-{kind.kind.lower()}", operations=[*Operation])(
        lambda request: seen.append(request) or ()
    )


def test_a_refused_instance_does_not_keep_a_key_that_another_row_may_get(guarded):
    with refused("ttl-too-low"):
        (record := new(Mail, ttl=5)).save()
    assert (record.pk, record.id, record._state.adding) == (None, None, True)
    with refused("pinned"):
        (pinned := Record.objects.get(id=2)).delete()
    assert pinned.pk == 2


def test_post_save_hears_of_mutated_rows_and_of_no_refused_one(guarded, request):
    heard = []
    signals.post_save.connect(hear := lambda instance, **_: heard.append(instance.name), Record)
    request.addfinalizer(lambda: signals.post_save.disconnect(hear, Record))
    with refused("ttl-too-low"):
        new(ttl=5).save()
    new(id=1, name="OLD").save()
    assert heard == ["old"]


def test_a_row_cannot_be_written_before_the_zone_that_would_give_it_a_tenant(guarded):
    with refused("reference-not-found"):
        new(zone_id=99).save()
    with refused("reference-not-found"):
        Record.objects.bulk_create([new(zone_id=99)])
    with guarded.deferred():
        new(zone_id=99).save()
        Zone.objects.create(id=99, org_id=1)
    assert Record.objects.filter(zone=99).count() == 1


def test_a_fixture_is_one_batch_and_may_refer_ahead(guarded):
    rows = [{"id": 10 + n, "zone_id": 2, "name": f"n{n}", "ttl": 99, "target_id": 11 - n} for n in (0, 1)]
    with refused("reference-cycle"):
        load(rows)
    load([rows[0], rows[1] | {"target_id": None}])
    assert Record.objects.get(id=10).target_id == 11


def test_an_unguarded_parent_can_neither_move_nor_delete_guarded_rows_unchecked(guard_with):
    stay = rules.validator(Records, name="stay", operations=[Operation.DELETE])(lambda request: [Forbidden("no")])
    guard_with(stay, kinds=[Records])
    with refused("namespace-changed"):
        Zone.objects.filter(id=2).update(org_id=2)
    with refused("forbidden"):
        Org.objects.filter(id=1).delete()


def test_many_to_many_changes_are_checked_by_their_end_state(guard_with):
    Links = kind_of(Through, namespace="record.zone.org_id")
    guard_with(rules.Quota(Links, 2), kinds=[Links, kind_of(Label, namespace="org_id")])
    a, b, c, foreign = Label.objects.bulk_create(Label(org_id=org) for org in (1, 1, 1, 2))
    labels = Record.objects.get(id=1).labels
    labels.set([a, b])
    labels.add(a)
    labels.set([b, c])
    for add in (
        lambda: labels.add(a),
        lambda: labels(manager="objects").set([a, b, c]),
        lambda: labels.create(org_id=1),
    ):
        with refused("quota-exceeded"):
            add()
    with refused("reference-not-found"):
        labels.set([foreign])
    assert ({*labels.all()}, Label.objects.count()) == ({b, c}, 4)


@pytest.mark.parametrize("model", [Mail, Relay])
def test_the_kind_of_a_child_sees_writes_through_its_parent(guard_with, model):
    kind = kind_of(model, namespace="zone.org_id")
    lower = rules.mutator(kind, name="lower")(lambda r: r.object.patch({"spec": {"name": r.object.spec.name.lower()}}))
    guard_with(lower, rules.Defaults(kind, {"spec": {"ttl": 60}}), rules.Immutable(kind, "spec.ttl"), kinds=[kind])
    (child := new(model, ttl=None, **({"code": "x"} if model is Relay else {}))).save()
    assert (child.ttl, child.name) == (60, "new")
    for through in (Record, model):
        with refused("immutable"):
            through.objects.filter(id=child.id).update(ttl=61)
    Record.objects.update(name="UP")
    assert [*Record.objects.order_by("id").values_list("name", flat=True)] == ["UP", "UP", "UP", "up"]


def test_rules_see_the_values_that_a_queryset_gives(guard_with):
    Keys, seen = kind_of(Key, namespace="zone.org_id"), []
    mark = rules.mutator(Keys, name="mark")(lambda request: request.object.patch({"spec": {"options": {"on": True}}}))
    guard_with(mark, watching(Keys, seen), kinds=[Keys])
    key = Key.objects.create(zone_id="2", price="1.5", lifetime=datetime.timedelta(3), data=b"\0", options={}, file="a")
    Key.objects.update(options={"a": [1]})
    row = Key.objects.values().get()
    assert vars(seen[1].object.spec) | {"options": None} == row | {"options": None}
    assert (row["price"], row["bits"], row["options"]) == (Decimal("1.50"), 56, {"a": [1], "on": True})
    Zone.objects.filter(id=2).delete()
    assert (seen[2].operation, seen[2].name) == (Operation.DELETE, str(key.id))


def test_a_composite_key_works_and_cannot_change(guard_with):
    Seats = kind_of(Seat, namespace="org_id")
    guard_with(rules.Unique(Seats, "spec.role"), kinds=[Seats])
    Seat.objects.bulk_create(Seat(org_id=1, name=each, role=each) for each in "ab")
    with refused("not-unique"):
        Seat.objects.update(role="c")
    with refused("cannot-check"):
        Seat.objects.filter(name="a").update(name="c")
    assert Seat.objects.all().delete()[0] == 2


def test_an_upsert_is_refused_and_an_ignored_conflict_is_no_write(guarded):
    with refused("cannot-check"):
        Record.objects.bulk_create([new(id=1)], update_conflicts=True, update_fields=["ttl"], unique_fields=["id"])
    Record.objects.bulk_create([new(id=1, ttl=5)], ignore_conflicts=True)
    assert Record.objects.get(id=1).ttl == 300


def test_a_deferred_block_forgets_what_a_savepoint_undid(guarded):
    with guarded.deferred():
        with contextlib.suppress(IntegrityError), transaction.atomic():
            new(ttl=5).save()
            new(id=1).save(force_insert=True)
        new().save()
    assert Record.objects.count() == 4


def test_a_transaction_that_is_managed_by_hand_is_not_committed(guarded):
    transaction.set_autocommit(False)
    try:
        new().save()
    finally:
        transaction.rollback()
        transaction.set_autocommit(True)
    assert Record.objects.count() == 3


def test_observers_hear_when_the_transaction_ends_and_may_write(guard_with):
    def observe(review):
        User.objects.create(username=f"{review.object.spec.name} {review.committed}")

    guard_with(rules.Quota(Records, 9), observers=[observe])
    with transaction.atomic():
        new(name="kept").save()
        with transaction.atomic():
            new(name="undone").save()
            transaction.set_rollback(True)
        assert not User.objects.exists()
    assert {each.username for each in User.objects.all()} == {"kept True", "undone False"}


def test_a_quota_cannot_be_raced(guard_with):
    guard_with(rules.Quota(Records, 4), rules.validator(Records, name="dawdle")(lambda _: time.sleep(0.02) or ()))
    start = threading.Barrier(6, timeout=30)

    def attempt(_):
        with contextlib.closing(connection), contextlib.suppress(Forbidden):
            start.wait()
            new().save()

    with ThreadPoolExecutor(6) as pool:
        [*pool.map(attempt, range(6))]
    assert Record.objects.filter(zone=2).count() == 4


def locked_save(rows):
    with transaction.atomic():
        rows.select_for_update().first().save()


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
@pytest.mark.parametrize(
    "rival",
    [
        lambda: Record.objects.update_or_create({"ttl": 50}, id=1),
        lambda: locked_save(Alias.objects.annotate(n=-F("id")).select_related("zone").filter(zone=2).order_by("-n")),
    ],
)
def test_a_row_is_locked_after_its_tenant_so_that_two_writers_do_not_deadlock(guarded, rival):
    def write():
        with contextlib.closing(connection):
            rival()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic(), connection.cursor() as cursor:
            new().save()
            other = pool.submit(write)
            while not other.done() and not cursor.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount:
                time.sleep(0.005)
            Record.objects.filter(id=1).update(tag=7)
        other.result(30)
    assert Record.objects.get(id=1).tag == 7


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_read_takes_no_extra_statement_unless_it_waits_for_guarded_rows(guarded):
    rows = Record.objects.all()
    reads = rows, rows.select_for_update(skip_locked=True), Label.objects.select_for_update()
    with transaction.atomic(), CaptureQueriesContext(connection) as statements:
        assert [*map(len, reads)] == [3, 3, 0]
    assert len(statements) == 3


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_locking_read_gives_what_it_did_at_any_isolation_level(guarded):
    rows = Record.objects.select_for_update(of=["self"]).order_by("id")
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        assert (rows.exists(), rows.count(), [*rows.none()], [*rows.filter(id__in=[])]) == (True, 3, [], [])
        assert [*rows.values_list("name", flat=True)[1:].iterator()] == ["r1", "r2"]
        assert "LockRows" in rows.explain()


def test_a_bulk_create_through_a_proxy_is_checked(guarded):
    with refused("ttl-too-low"):
        Alias.objects.bulk_create([new(Alias, ttl=5)])
    assert Alias.objects.bulk_create([new(Alias)])[0].name == "new"


def test_repeatable_read_is_refused(guarded, database):
    if database == "postgres":
        with pytest.raises(Fault, match="REPEATABLE READ"), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            new().save()
    else:
        pytest.skip("SQLite has no isolation levels")


def test_writes_that_reach_no_guarded_row_take_no_extra_statement(guard_with):
    guard_with(rules.Quota(Records, 9), kinds=[Records])
    with CaptureQueriesContext(connection) as statements:
        Label.objects.create(org_id=1).save()
        Label.objects.update(org_id=2)
        Zone(org_id=1, id=50).save(force_insert=True)
    assert len(statements) == 4


def test_more_rows_than_a_statement_has_parameters_are_checked(guarded, monkeypatch):
    monkeypatch.setattr("admission._tables._schema._MOST_VALUES", 2)
    Record.objects.filter(id=3).update(ttl=31)
    assert Record.objects.update(ttl=F("ttl") - 1) == 3
    with refused("ttl-too-low"):
        Record.objects.update(ttl=F("ttl") - 1)


def test_a_row_that_is_gone_is_no_write(guarded):
    assert new(id=99).delete() == (0, {})
    assert Record.objects.filter(id=99).update(ttl=5) == 0


def test_a_lock_that_is_not_given_in_time_is_unavailable(guarded, database, monkeypatch):
    def write():
        with contextlib.closing(connection), connection.cursor() as cursor:
            cursor.execute("PRAGMA busy_timeout = 20" if database == "sqlite" else "SELECT 1")
            new(name="second").save()

    monkeypatch.setattr("admission._tables._locks._TIMEOUT", 0.02)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        new().save()
        assert isinstance(pool.submit(write).exception(30), Unavailable)


def test_migrations_run_unchecked_and_the_audit_finds_what_they_left(guarded, caplog):
    migration = migrations.Migration("shorten", "dns")
    migration.operations = [migrations.RunPython(lambda *_: Record.objects.filter(id=3).update(ttl=1))]
    call_command("admission", "audit", stdout=(out := io.StringIO()))
    (executor := MigrationExecutor(connection)).loader.graph.add_node(("dns", "shorten"), migration)
    executor.migrate([("dns", "shorten")])
    assert caplog.messages == []
    with pytest.raises(CommandError, match="1 of 15 rows did not pass"):
        call_command("admission", "audit", stdout=out)
    assert out.getvalue() == "15 of 15 rows passed\nRecord 3: ttl: is too low [ttl-too-low]\n"


def test_a_warning_is_logged_for_a_write_and_listed_by_the_audit(guard_with, caplog):
    rule = rules.validator(Records, name="long")(
        lambda r: [Forbidden("too\nlong", field="spec.ttl")] * (r.object.spec.ttl > 300)
    )
    guard_with(rule, rollouts={"long": Rollout(Mode.WARN)})
    Record(zone_id=1, name="a", ttl=301).full_clean()
    assert caplog.messages == []
    Record.objects.filter(id=3).update(ttl=301)
    assert caplog.messages == ["long warns: Record r2: ttl: too\\nlong"]
    call_command("admission", "audit", stdout=(out := io.StringIO()))
    assert out.getvalue() == "warning: Record 3: ttl: too\\nlong [forbidden]\n15 of 15 rows passed\n"
    caplog.clear()
    Record.objects.bulk_create(Record(zone_id=1, name="a", ttl=301) for _ in range(12))
    assert caplog.messages[10:] == ["the same batch has 2 more warnings"]


def test_messages_speak_plainly_of_a_many_to_many_table(guard_with):
    with pytest.raises(TypeError, match=r"its \.through"):
        kind_of(Record.labels)
    guard_with(rules.Quota(Links := kind_of(Through), 0), kinds=[Links])
    with pytest.raises(Forbidden, match="at most 0 Record_labels rows;"):
        Record.objects.get(id=1).labels.create(org_id=1)


def test_the_command_lists_the_rules_of_each_model(guarded):
    call_command("admission", "rules", stdout=(out := io.StringIO()))
    assert "  pinned-stays (validating, enforce): update, delete\n" in out.getvalue().split("dns.Record\n")[1]


@pytest.mark.parametrize("namespace", ["zone.org_idd", "name.org_id", "labels.org_id"])
def test_a_namespace_that_leads_nowhere_names_the_model(namespace):
    with pytest.raises(ValueError, match="of Record leads nowhere"):
        kind_of(Record, namespace)


def test_a_refused_instance_does_not_keep_what_a_mutator_set(guarded):
    with refused("ttl-too-low"):
        (record := new(ttl=5)).save()
    assert record.name == "NEW"


def test_an_instance_that_a_related_manager_adds_shows_what_a_mutator_set(guarded):
    with guarded.unchecked():
        (record := new()).save()
    record.zone.records.add(record)
    assert record.name == "new"


def test_a_generated_column_follows_a_mutated_one_on_the_instance(guard_with):
    Keys = kind_of(Key)
    guard_with(rules.mutator(Keys, name="shrink")(lambda r: r.object.patch({"spec": {"size": 2}})), kinds=[Keys])
    key = Key.objects.create(zone_id=2, price=1, lifetime=datetime.timedelta(3), data=b"", options={})
    assert (key.size, key.bits) == (2, 16)


def test_a_mutator_has_the_effect_of_one_run_on_the_whole_row_as_it_was_sent(guard_with):
    guard_with(rules.mutator(Records, name="number", operations=[Operation.CREATE])(naive.numbered))
    (one := new(name="a")).save()
    records = [one, *Record.objects.bulk_create([new(name="b"), new(name="c", id=77), new(name="d")])]
    meant = [f"{name}-{each.id}" for name, each in zip("abcd", records, strict=True)]
    assert [each.name for each in records] == meant
    assert sorted(Record.objects.filter(name__contains="-").values_list("name", flat=True)) == meant


@pytest.mark.parametrize("model", [Mail, Relay])
def test_a_mutator_of_a_child_has_the_effect_of_one_run_on_the_whole_row(guard_with, model):
    kind = kind_of(model, namespace="zone.org_id")
    guard_with(rules.mutator(kind, name="number", operations=[Operation.CREATE])(naive.numbered), kinds=[kind])
    (child := new(model, name="a", **({"code": "x"} if model is Relay else {}))).save()
    assert child.name == Record.objects.get(id=child.id).name == f"a-{child.id}"
