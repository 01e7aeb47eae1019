"""Format versions, migrations, and indexes that follow the declarations."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import attrs
import pytest

import fault
from admission import ControlPlane, pipeline_for
from admission.stores import _format, _rewriting, open_store
from api_types import Resource
from tests.objects import kind, make, without_rules
from tests.test_stores.kinds import KINDS, Seat, Spec, Task, Zone, connection_to, names, plane_on, run_script, task

SAVED = [
    make(Zone, "north"),
    task("base", zone="north", note="\0😀'", metadata={"labels": {"tier": "gold"}}),
    task("top", "base", "n" * 600, extra={"all": [1, 1.5, True, None, "é"]}, status={"ready": True}),
    task("n" * 600, "base"),
    task("base", namespace="other", zone="north"),
    *(make(Seat, f"s{number}") for number in range(3)),
]


@attrs.frozen(kw_only=True)
class PlainTask(Resource):
    """Task, as it was before it declared anything."""

    api_version, kind = "example.com/v1", "Task"
    spec: Spec


def load_format(number, url):
    dialect = "sqlite" if url.startswith("sqlite") else "postgres"
    run_script(url, (Path(__file__).parent / "formats" / f"{number}-{dialect}.sql").read_text())


def run_ddl(start, url):
    run_script(url, ";".join(_format.upgrade(_format.SQLITE if url.startswith("sqlite") else _format.POSTGRES, start)))


def documents_in(url):
    with connection_to(url) as connection:
        return [json.loads(text) for (text,) in connection.execute("SELECT document FROM admission_objects")]


def everything_in(url):
    if url.startswith("sqlite"):
        return {file.name: file.read_bytes() for file in Path(url.removeprefix("sqlite:///")).parent.iterdir()}
    with connection_to(url) as connection:
        tables = ("meta", "objects", "terms", "counts")  # those that every format has
        return [connection.execute(f"SELECT xmin, * FROM admission_{table}").fetchall() for table in tables]


def format_of(url):
    with connection_to(url) as connection:
        return connection.execute("SELECT format FROM admission_meta").fetchone()[0]


def assert_whole(store):
    for obj in SAVED:
        stored = store.get(type(obj), obj.metadata.namespace, obj.metadata.name)
        assert (stored.spec, stored.status, stored.metadata.labels) == (obj.spec, obj.status, obj.metadata.labels)
        assert [*store.referrers(type(obj), None, "metadata.uid", stored.metadata.uid)] == [stored]
    assert [len(store.list(kind, None)) for kind in KINDS] == [store.count(kind, None) for kind in KINDS] == [1, 4, 3]
    plane = plane_on(store)
    for write, code in (
        (lambda: plane.delete(Zone, None, "north"), "still-referenced"),
        (lambda: plane.delete(Task, "team", "n" * 600), "still-referenced"),
        (lambda: plane.create(task("twin", note="\0😀'")), "not-unique"),
        (lambda: plane.create(make(Seat, "s3")), "quota-exceeded"),
    ):
        with pytest.raises(fault.Fault) as refusal:
            write()
        assert refusal.value.code == code
    plane.delete(Task, "team", "top")
    plane.delete(Task, "team", "n" * 600)
    assert (store.count(Task, "team"), [*store.referrers(Task, None, "spec.links[]", "base")]) == (1, [])


@pytest.mark.parametrize("by_hand", [False, True], ids=["on opening", "with the ddl"])
def test_a_store_saved_in_format_1_opens_whole_with_every_version_and_uid(database_url, by_hand):
    load_format(1, database_url)
    saved = [each["metadata"] for each in documents_in(database_url)]
    if by_hand:
        run_ddl(1, database_url)
    with open_store(database_url, KINDS) as store:
        opened = [obj.to_dict()["metadata"] for each in KINDS for obj in store.list(each, None)]
        assert sorted(opened, key=lambda each: each["uid"]) == sorted(saved, key=lambda each: each["uid"])
        assert store.migrate() == {"current": len(saved)}
        top = plane_on(store).update(store.get(Task, "team", "top").patch({"metadata": {"tags": {"a": "b"}}}))
        assert int(top.metadata.resource_version) > max(int(each["resourceVersion"]) for each in saved)
        assert_whole(store)
    assert format_of(database_url) == 3


def test_the_migration_from_format_1_stores_the_empty_defaults_of_each_kind_when_it_is_first_loaded(database_url):
    load_format(1, database_url)
    open_store(database_url, [Zone]).close()
    open_store(database_url, KINDS).close()
    later = kind("Seat", {"links": (tuple[str, ...], ("new",))})
    with open_store(database_url, [later]) as store:
        assert [each.spec.links for each in store.list(later, None)] == [()] * 3


def test_format_1_can_be_read_without_being_migrated(database_url):
    load_format(1, database_url)
    with open_store(database_url, KINDS, read_only=True) as store:
        assert [review.allowed for review in plane_on(store).audit(KINDS)] == [True] * len(SAVED)
        assert store.migrate(dry_run=True).total() == len(SAVED)
    assert format_of(database_url) == 1


@pytest.mark.parametrize("by_hand", [False, True], ids=["on opening", "with the ddl"])
def test_a_store_saved_in_format_2_opens_whole_with_its_log_its_owners_and_what_is_being_deleted(database_url, by_hand):
    load_format(2, database_url)
    if by_hand:
        run_ddl(2, database_url)
    with open_store(database_url, KINDS) as store:
        plane, owner = plane_on(store), store.get(Task, "leaving", "owner")
        events = [
            *plane.watch(Task, "leaving", after=store.get(Zone, None, "north").metadata.resource_version, timeout=0)
        ]
        assert [(each.type, each.object.metadata.name) for each in events] == [
            ("ADDED", "owner"),
            ("ADDED", "held"),
            ("ADDED", "free"),
            ("MODIFIED", "held"),
            ("MODIFIED", "held"),
            ("DELETED", "free"),
            ("MODIFIED", "owner"),
        ]
        gilded = plane.watch(
            Task, "leaving", after=events[0].object.metadata.resource_version, labels="tier", timeout=0
        )
        assert [each.type for each in gilded] == ["ADDED", "MODIFIED"]
        assert events[-1].object == owner
        assert owner.metadata.deletion_timestamp
        held = store.get(Task, "leaving", "held")
        assert held.metadata.finalizers == ("example.com/backup",)
        assert [each.uid for each in held.metadata.owner_references] == [owner.metadata.uid]
        plane.patch(Task, "leaving", "held", {"metadata": {"finalizers": None}})
        assert store.list(Task, "leaving") == []
        assert_whole(store)


def test_opening_a_store_that_is_up_to_date_writes_nothing(database_url):
    open_store(database_url, KINDS).close()
    before = everything_in(database_url)
    open_store(database_url, reversed(KINDS)).close()
    assert everything_in(database_url) == before


def test_a_newer_format_is_refused_by_name_and_untouched(database_url):
    load_format(1, database_url)
    run_script(database_url, "UPDATE admission_meta SET format = 99")
    before = everything_in(database_url)
    for read_only in (False, True):
        with pytest.raises(fault.Internal, match=r"format 99.*upgrade admission"):
            open_store(database_url, [PlainTask], read_only=read_only)
    assert everything_in(database_url) == before


def test_a_later_release_migrates_and_an_earlier_one_stops_writing(database_url):
    load_format(1, database_url)
    with open_store(database_url, KINDS) as earlier:
        for _ in range(30):  # until the driver has prepared its statements, on each connection
            plane_on(earlier).create(task("a"), dry_run=True)
        _format.MIGRATIONS.append(["ALTER TABLE admission_meta ADD COLUMN later {bytes}"])
        try:
            with open_store(database_url, KINDS) as later:
                assert_whole(later)
            assert format_of(database_url) == len(_format.MIGRATIONS)
        finally:
            _format.MIGRATIONS.pop()
        with pytest.raises(fault.Unavailable, match="newer format"):
            plane_on(earlier).create(task("a"))


def test_a_migration_that_fails_leaves_the_old_format(database_url):
    load_format(1, database_url)
    _format.MIGRATIONS.append(["DROP TABLE admission_terms", "DROP TABLE missing"])
    try:
        with pytest.raises(fault.Internal):
            open_store(database_url, KINDS)
    finally:
        _format.MIGRATIONS.pop()
    assert format_of(database_url) == 1
    with open_store(database_url, KINDS) as store:
        assert_whole(store)


def test_many_may_be_the_first_to_open(database_url):
    together = threading.Barrier(8)

    def open_and_write(number):
        together.wait()
        with open_store(database_url, KINDS) as store:
            plane_on(store).create(task(f"t{number}"))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(open_and_write, range(8)))
    with open_store(database_url, KINDS) as store:
        assert store.count(Task, None) == 8


def write_plain_tasks(store):
    plain = [make(PlainTask, f"t{number}", links=["hub"], namespace=f"n{number % 2}") for number in range(7)]
    ControlPlane(store, without_rules(store.kinds)).apply([*plain, make(PlainTask, "hub", namespace="n0")])


def test_new_declarations_are_indexed_and_the_outdated_process_stops_writing(database_url, monkeypatch):
    monkeypatch.setattr(_rewriting, "BATCH", 3)
    with open_store(database_url, [PlainTask]) as outdated:
        write_plain_tasks(outdated)
        with open_store(database_url, KINDS) as store:
            assert len([*store.referrers(Task, None, "spec.links[]", "hub")]) == 7
            assert store.count(Task, None) == 8
            with pytest.raises(fault.Conflict, match="still used"):
                plane_on(store).delete(Task, "n0", "hub")
            with pytest.raises(fault.Unavailable, match="other declarations"):
                ControlPlane(outdated, without_rules(outdated.kinds)).delete(PlainTask, "n0", "hub")
            assert len(outdated.list(PlainTask, None)) == 8


def test_rolling_declarations_back_and_forward_leaves_no_stale_index(database_url):
    with open_store(database_url, KINDS) as store:
        plane_on(store).apply([task("a"), task("b"), task("user", "a")])
    with open_store(database_url, [PlainTask], migrating=True) as store:
        store.migrate()
        ControlPlane(store, without_rules(store.kinds)).update(make(PlainTask, "user", links=["b"]))
    with open_store(database_url, KINDS, migrating=True) as store:
        store.migrate()
        assert [names(store.referrers(Task, "team", "spec.links[]", name)) for name in "ab"] == [[], ["user"]]


def test_a_new_kind_outdates_others_only_if_it_has_references(database_url):
    with open_store(database_url, [Zone]) as store:
        plane = ControlPlane(store, without_rules(store.kinds))
        open_store(database_url, [Zone, Seat]).close()
        plane.create(make(Zone, "north"))
        open_store(database_url, KINDS).close()
        with pytest.raises(fault.Unavailable, match="other declarations"):
            plane.delete(Zone, None, "north")


def test_a_rule_never_trusts_the_index_of_a_kind_that_the_store_was_not_opened_with(database_url):
    with open_store(database_url, [Zone, PlainTask]) as store:
        ControlPlane(store, without_rules(store.kinds)).apply([make(Zone, "north"), make(PlainTask, "a", zone="north")])
    with open_store(database_url, [Zone]) as store, pytest.raises(fault.Conflict, match="still used"):
        ControlPlane(store, pipeline_for(KINDS)).delete(Zone, None, "north")


def test_a_read_only_open_answers_for_new_declarations_and_changes_nothing(database_url):
    with open_store(database_url, [PlainTask]) as running:
        write_plain_tasks(running)
        with open_store(database_url, KINDS, read_only=True) as store:
            assert names(store.referrers(Task, "n1", "spec.links[]", "hub")) == ["t1", "t3", "t5"]
            with pytest.raises(fault.Internal, match="read-only"):
                plane_on(store).create(task("a"))
        ControlPlane(running, without_rules(running.kinds)).delete(PlainTask, "n0", "hub")


def test_a_process_that_lacks_a_kind_cannot_delete_what_its_objects_name(database_url):
    with open_store(database_url, KINDS) as store:
        plane_on(store).apply([make(Zone, "north"), make(Zone, "south"), task("a", zone="north")])
    with open_store(database_url, [Zone]) as store:
        plane = ControlPlane(store, without_rules(store.kinds))
        plane.delete(Zone, None, "south")
        with pytest.raises(fault.Conflict, match=r"example\.com/Task, a kind that is not loaded"):
            plane.delete(Zone, None, "north")
        assert names(plane.list(Zone)) == ["north"]


def test_a_kind_keeps_its_objects_when_its_version_moves_on(database_url):
    @attrs.frozen(kw_only=True)
    class NextSeat(Resource):
        api_version, kind = "example.com/v2", "Seat"
        spec: Spec

    with open_store(database_url, [Seat]) as store:
        ControlPlane(store, without_rules(store.kinds)).create(make(Seat, "a", note="kept"))
    with open_store(database_url, [NextSeat]) as store:
        assert store.get(NextSeat, "team", "a").spec.note == "kept"


def test_a_target_is_read_once_however_often_it_is_named(database_url, monkeypatch):
    with open_store(database_url, KINDS) as store:
        plane_on(store).apply([task("base"), task("hub", *["base"] * 50), task("top"), task("user", "top")])
        decoded, changed, decode = [], task("top", *["hub"] * 50), Task.from_dict
        monkeypatch.setattr(Task, "from_dict", lambda row, **options: decoded.append(row) or decode(row, **options))
        plane_on(store).update(changed)
    assert 0 < len(decoded) <= 4
