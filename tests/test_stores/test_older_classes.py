"""Classes that a store refuses until `migrate` has accepted them."""

import uuid

import attrs
import pytest

from admission import ControlPlane, pipeline_for
from api_types import Reference, Version
from tests.objects import kind, make
from tests.releases import PROD, V1, V2, Processes, label, refused
from tests.test_server.in_process import client_of
from tests.test_stores.test_format import everything_in

Zone = kind("Zone")
ZONE, TO_ZONE = {"zone": (str | None, None)}, (Reference("spec.zone", to=Zone),)
SERIAL = {"serial": (uuid.UUID, attrs.Factory(uuid.uuid4))}


def cluster(fields=ZONE, version=V1, **declarations):
    return kind("Cluster", fields, version, **declarations)


@pytest.fixture
def start(database_url):
    with Processes(database_url) as processes:
        yield processes


OLD_AND_NEW = {
    "a reference": (cluster(), cluster(references=TO_ZONE)),
    "a reference with its field": (cluster({}), cluster(references=TO_ZONE)),
    "an index": (cluster(), cluster(indexes=("spec.zone",))),
    "an indexed default": (cluster(indexes=("spec.zone",)), cluster({"zone": (str, "a")}, indexes=("spec.zone",))),
    "a generated field": (cluster(), cluster(ZONE | SERIAL)),
}


@pytest.mark.parametrize(("old", "new"), OLD_AND_NEW.values(), ids=OLD_AND_NEW)
def test_an_older_class_is_refused_until_it_is_migrated_to_and_then_the_newer_one_is(start, old, new):
    start(Zone, old)
    current = start(Zone, new)
    with refused("needs-migration", "start the current release or, to keep this class, run admission migrate"):
        start(Zone, old)
    waiting = start.store(Zone, old, migrating=True)
    with refused("needs-migration"):
        ControlPlane(waiting, pipeline_for([Zone, old])).create(make(Zone, "a"))
    waiting.migrate(dry_run=True)
    current.create(make(Zone, "a"))
    waiting.migrate()
    ControlPlane(waiting, pipeline_for([Zone, old])).create(make(old, "prod"))
    with refused("outdated-process"):
        current.create(make(Zone, "b"))
    with refused("needs-migration"):
        start(Zone, new)
    start(Zone, old).patch(old, *PROD, label())


@pytest.mark.parametrize(
    "changed",
    [
        cluster(references=(Reference("spec.zone", to=Zone, protects=False),)),
        cluster({"site": (str | None, None)}, V2, versions=(Version(V1, renamed={"spec.zone": "spec.site"}),)),
        cluster({"site": (str | None, None)}, references=(Reference("spec.site", to=Zone),)),
    ],
    ids=["weakened", "lost in a declared rename", "an undeclared rename"],
)
def test_a_refused_class_changes_nothing_and_can_still_audit(start, changed):
    start(Zone, first := cluster(references=TO_ZONE)).apply([make(Zone, "a"), make(first, "prod", zone="a")])
    start.close()
    before = everything_in(start.url)
    with refused("needs-migration"):
        start(Zone, changed)
    assert everything_in(start.url) == before
    assert start.store(Zone, changed, read_only=True).count(changed, None) == 1


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_generated_default_is_stored_by_migrate_in_the_objects_that_are_older(start, is_nested):
    def release(fields):
        part = kind("Part", fields).__annotations__["spec"]
        return cluster({"parts": tuple[part, ...]} if is_nested else fields)

    old, new = release(ZONE), release(ZONE | SERIAL)
    (before := start(old)).create(make(old, "prod", **{"parts": [{}, {}]} if is_nested else {}))
    with refused("needs-migration", "serial, whose default differs each time; run admission migrate"):
        start(new)
    assert start.store(new, migrating=True).migrate() == {"rewritten": 1}
    assert start(new).get(new, *PROD) == start(new).get(new, *PROD)
    with refused("outdated-process"):
        before.patch(old, *PROD, label())


@pytest.mark.parametrize(
    "new",
    [cluster(references=TO_ZONE), cluster(ZONE, V2, versions=(Version(V1, renamed={"spec.x": "spec.zone"}),))],
    ids=["a reference", "a version"],
)
def test_a_process_that_may_no_longer_write_is_not_ready(start, new):
    client = client_of(start.store(Zone, old := cluster()), (Zone, old))
    assert client.get("/readyz").status_code == 200
    assert client_of(start.store(Zone, new), (Zone, new)).get("/readyz").status_code == 200
    assert [client.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]


def test_a_process_that_starts_behind_a_version_is_not_ready(start):
    start(cluster(ZONE, V2, versions=(Version(V1, renamed={"spec.x": "spec.zone"}),)))
    assert client_of(start.store(old := cluster()), (old,)).get("/readyz").status_code == 503
