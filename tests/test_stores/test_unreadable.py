"""Rows that no longer fit their class."""

import pytest

from admission import ControlPlane, Pipeline, rules
from api_types import Reference, Version
from fault import Unavailable
from tests.objects import kind, make, without_rules
from tests.releases import PROD, V1, V2, label, refused
from tests.test_stores.kinds import names, run_script

Zone = kind("Zone")
NORTH, IN_ZONE = ("team", "north"), (Reference("spec.zone", to=Zone),)


@pytest.fixture
def cluster(source, start):
    """The class that `prod` and `test` no longer fit, and that `fine` does."""
    zone = {"zone": (str | None, None)}
    old = source.cluster({"gib": int | str, **zone}, references=IN_ZONE)
    broken = make(old, "prod", gib="hunter2", zone="north"), make(old, "test", gib="hunter2")
    start(Zone, old).apply([make(Zone, "north"), *broken, make(old, "fine", gib=1)])
    return source.cluster({"gib": int, **zone}, references=IN_ZONE, indexes=("spec.gib",))


def test_reading_it_names_the_object_and_the_way_out_but_no_value(start, cluster):
    plane = start(Zone, cluster)
    for use in (
        lambda: plane.get(cluster, *PROD),
        lambda: plane.list(cluster),
        lambda: plane.patch(cluster, *PROD, label()),
        lambda: plane.update(make(cluster, "prod", gib=1)),
        lambda: plane.delete(cluster, *PROD),
    ):
        with refused("unreadable", r"Cluster team/prod.*spec\.gib.*Version.*force") as refusal:
            use()
        assert "hunter2" not in str(refusal.value)
    plane.patch(cluster, "team", "fine", label())


def test_an_audit_lists_them_all_and_goes_on(start, cluster):
    reviews = ControlPlane(start.store(Zone, cluster, read_only=True), Pipeline(rules.integrity([Zone, cluster])))
    found = {each.object.metadata.name: [fault.code for fault in each.denials] for each in reviews.audit([cluster])}
    assert found == {"fine": [], "prod": ["unreadable"], "test": ["unreadable"]}


def test_it_protects_what_it_references_until_it_is_gone(start, cluster):
    plane = start(Zone, cluster)
    for force in (False, True):
        with refused("still-referenced", "prod"):
            plane.delete(Zone, *NORTH, force=force)
    assert "hunter2" not in str(plane.delete(cluster, *PROD, force=True).to_dict())
    plane.delete(Zone, *NORTH)


def crash(document):
    raise KeyError


@pytest.mark.parametrize("change", ["a crash after a rename", "a crash", "a string becomes a list"])
def test_it_protects_what_it_references_though_the_reference_has_moved(source, start, change):
    old = source.cluster({"zone": str}, references=IN_ZONE)
    start(Zone, old).apply([make(Zone, "north"), make(old, "prod", zone="north")])
    if change == "a string becomes a list":
        new = source.cluster({"zone": list[str]}, references=(Reference("spec.zone[]", to=Zone),))
    else:
        version = Version(V1, up=crash, renamed={"spec.zone": "spec.site"} if "rename" in change else {})
        new = source.cluster({"site": str}, V2, references=(Reference("spec.site", to=Zone),), versions=(version,))
    start.store(Zone, new, migrating=True).migrate(drop_unknown=True)
    plane = start(Zone, new)
    with refused("still-referenced"):
        plane.delete(Zone, *NORTH)
    plane.delete(new, *PROD, force=True)
    plane.delete(Zone, *NORTH)


def test_a_forced_update_is_checked_as_a_create_and_keeps_the_uid(start, cluster):
    limits = [rules.Immutable(cluster, "spec.gib"), rules.Quota(cluster, 3), rules.Unique(cluster, "spec.gib")]
    plane = start(Zone, cluster, admissions=[*limits, rules.Sum(cluster, "spec.gib", 5)])
    uid = next(each.object.metadata.uid for each in plane.audit([cluster]) if each.object.metadata.name == "prod")
    for spec, code in (({"gib": 1}, "not-unique"), ({"gib": 5}, "quota-exceeded")):
        with refused(code):
            plane.update(make(cluster, "prod", **spec), force=True)
    assert plane.update(make(cluster, "prod", gib=4), force=True).metadata.uid == uid
    assert plane.get(cluster, *PROD).metadata.generation == 2
    plane.delete(Zone, *NORTH)


def test_force_changes_nothing_for_an_object_that_can_be_read(start, cluster):
    plane = start(Zone, cluster, admissions=[rules.Immutable(cluster, "spec.gib")])
    with refused("immutable"):
        plane.update(make(cluster, "fine", gib=2), force=True)
    with refused("not-found"):
        plane.update(make(cluster, "missing", gib=2), force=True)


def test_a_forced_delete_is_checked_against_references_and_no_other_rule(start, cluster):
    @rules.validator(cluster, operations=["delete"])
    def reads_the_spec(request):
        assert request.old.spec.gib

    user = kind("User", {"cluster": (str | None, None)}, references=(Reference("spec.cluster", to="Cluster"),))
    ControlPlane(start.store(Zone, cluster, user), without_rules([Zone, cluster, user])).create(
        make(user, "a", cluster="prod")
    )
    plane = start(Zone, cluster, user, admissions=[reads_the_spec])
    with refused("still-referenced"):
        plane.delete(cluster, *PROD, force=True)
    plane.delete(user, "team", "a")
    for name in ("prod", "test"):
        plane.delete(cluster, "team", name, force=True)
    assert names(plane.list(cluster)) == ["fine"]


def test_a_row_that_is_not_even_json_stops_neither_a_reindex_nor_a_migration(start, cluster):
    run_script(start.url, "UPDATE admission_objects SET document = '{' WHERE document LIKE '%hunter2%'")
    results = []
    assert start.store(Zone, cluster).migrate(on_object=results.append) == {"current": 2, "unreadable": 2}
    assert [each.name for each in results if each.fault and "damaged" in each.fault.message] == ["prod", "test"]
    with refused("store-failed"):
        start(Zone, cluster).delete(Zone, *NORTH)


@pytest.mark.parametrize(("error", "code"), [(Unavailable("down"), "unavailable"), (OSError(), "admission-crashed")])
def test_a_gate_that_fails_refuses_a_forced_delete(start, cluster, error, code):
    @rules.gate(cluster, operations=["delete"])
    def failing(request):
        raise error

    plane = start(Zone, cluster, admissions=[failing])
    with refused(code):
        plane.delete(cluster, *PROD, force=True)
    assert start.store(Zone, cluster).count(cluster, "team") == 3


@pytest.mark.parametrize("tie", ["reference", "owner"])
def test_it_goes_only_after_a_dependent_whose_finalizer_can_still_be_removed(source, start, tie):
    old, new = source.cluster({"gib": str}), source.cluster({"gib": int})
    references = (Reference("spec.cluster", to="Cluster", on_delete="cascade"),)
    user = kind("User", {"cluster": (str | None, None)}, references=references)
    prod = (earlier := start(old, user)).create(make(old, "prod", gib="many"))
    owner = {"apiVersion": V1, "kind": "Cluster", "name": "prod", "uid": prod.metadata.uid}
    metadata = {"finalizers": ["example.com/clean-up"], "ownerReferences": [owner] if tie == "owner" else []}
    earlier.create(make(user, "a", metadata=metadata, cluster="prod" if tie == "reference" else None))
    plane = start(new, user)
    with refused("still-referenced", "cannot wait for User team/a"):
        plane.delete(new, *PROD, force=True)
    plane.delete(user, "team", "a")
    plane.patch(user, "team", "a", {"metadata": {"finalizers": None}})
    assert not plane.list(user)
    plane.delete(new, *PROD, force=True)


@pytest.mark.parametrize("repair", ["delete", "replace"])
def test_a_target_that_waits_for_it_goes_once_it_is_repaired(start, source, repair):
    fields, cascade = {"zone": (str | None, None)}, (Reference("spec.zone", to=Zone, on_delete="cascade"),)
    old, new = (source.cluster({"gib": each, **fields}, references=cascade) for each in (str, int))
    held = {"finalizers": ["example.com/tidy"]}
    (plane := start(Zone, old)).apply([make(Zone, "north"), make(old, "prod", gib="big", zone="north", metadata=held)])
    plane.delete(Zone, *NORTH)
    if repair == "delete":
        start(Zone, new).delete(new, *PROD, force=True)
    else:
        start(Zone, new).update(make(new, "prod", gib=1, metadata=held), force=True)
    assert start(Zone, new).list(Zone) == []
