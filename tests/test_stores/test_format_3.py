"""What the migration to format 3 does for stores that the earlier releases wrote."""

from datetime import datetime

import attrs
import pytest

from admission import ControlPlane, pipeline_for, rules
from admission.stores import open_store
from api_types import Quantity, secret
from tests.objects import kind, make
from tests.releases import refused
from tests.test_stores.kinds import KINDS, Task, connection_to, names, plane_on
from tests.test_stores.test_format import everything_in, format_of, load_format
from tests.test_stores.test_log_secrets import logged


@attrs.frozen(kw_only=True)
class DiskSpec:
    size: Quantity
    password: str = attrs.field(repr=secret)


Disk = kind("Disk", DiskSpec, indexes=("spec.size",))


@pytest.mark.parametrize("at_first", [[Disk], []], ids=["loaded", "loaded later"])
@pytest.mark.parametrize("number", [1, 2])
def test_the_indexes_compare_by_value_afterwards(database_url, number, at_first):
    """The saved disks have the sizes 2Gi and 2048Mi."""
    load_format(f"{number}-values", database_url)
    for kinds, read_only in (([Disk], True), (at_first, False), ([Disk], True), ([Disk], False)):
        with open_store(database_url, kinds, read_only=read_only) as store:
            assert names(store.referrers(Disk, "team", "spec.size", Quantity("2097152Ki"))) == ["a", "b"]
    with open_store(database_url, [Disk]) as store, refused("not-unique"):
        plane = ControlPlane(store, pipeline_for([Disk], [rules.Unique(Disk, "spec.size")]))
        plane.create(make(Disk, "c", size="2147483648", password="x"))


def test_an_index_is_rebuilt_when_its_field_is_no_longer_text(database_url):
    text, time = (kind("Job", {"at": each}, indexes=("spec.at",)) for each in (str, datetime))
    with open_store(database_url, [text]) as store:
        ControlPlane(store, pipeline_for([text])).create(make(text, "a", at="2026-01-01T01:00:00+01:00"))
    with open_store(database_url, [time]) as store:
        assert names(store.referrers(time, "team", "spec.at", "2026-01-01T02:00:00+02:00")) == ["a"]


def test_the_log_of_format_2_keeps_its_events_and_only_the_current_secrets(database_url):
    load_format("2-values", database_url)
    with connection_to(database_url) as connection:
        [(start,)] = connection.execute("SELECT MIN(version) FROM admission_log")
    with open_store(database_url, [Disk]) as store:
        passwords = [each.object.spec.password for each in store.change_log.read([Disk], start, 9)[0]]
        assert passwords == ["", "current-secret", "other-secret", "", ""]
        ControlPlane(store, pipeline_for([Disk])).delete(Disk, "team", "a")
    assert [each for each in ("replaced", "current", "other", "deleted") if each in logged(database_url)] == ["other"]


def test_format_2_can_be_read_and_watched_without_being_migrated(database_url):
    load_format(2, database_url)
    before = everything_in(database_url)
    with open_store(database_url, KINDS, read_only=True) as store:
        assert names(store.referrers(Task, "team", "spec.zone", "north")) == ["base"]
        after = store.get(Task, "leaving", "held").metadata.resource_version
        assert [each.type for each in plane_on(store).watch(Task, after=after, timeout=0)] == ["DELETED", "MODIFIED"]
    assert (everything_in(database_url), format_of(database_url)) == (before, 2)


def test_indexing_a_kind_that_the_migration_lacked_stops_no_other_process(database_url):
    load_format(2, database_url)
    with open_store(database_url, [KINDS[0]]) as first:
        open_store(database_url, KINDS).close()
        ControlPlane(first, pipeline_for([KINDS[0]])).create(make(KINDS[0], "south"))


@pytest.mark.parametrize("number", [None, 1, 2])
def test_a_database_whose_tables_are_all_published_for_replication_can_be_written(postgres_url, number):
    if number:
        load_format(number, postgres_url)
    with connection_to(postgres_url) as connection:
        connection.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        open_store(postgres_url, KINDS).close()
        keyed = "SELECT COUNT(*) FROM pg_constraint WHERE contype = 'p' AND conname LIKE 'admission%'"
        tables = "SELECT COUNT(*) FROM pg_tables WHERE tablename LIKE 'admission%'"
        assert connection.execute(keyed).fetchone() == connection.execute(tables).fetchone() == (8,)


@pytest.mark.parametrize("number", [1, 2])
def test_a_list_by_label_is_right_before_and_after_the_migration(database_url, number):
    load_format(number, database_url)
    for read_only in (True, False, True):
        with open_store(database_url, KINDS, read_only=read_only) as store:
            found = [obj for each in KINDS for obj in plane_on(store).list(each, labels="tier=gold")]
            everything = (obj for each in KINDS for obj in plane_on(store).list(each))
            assert found == [obj for obj in everything if obj.metadata.labels.get("tier") == "gold"] != []
