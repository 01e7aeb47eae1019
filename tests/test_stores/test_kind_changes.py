"""Each row of the table in docs/guides/change-a-kind.md: the stored objects, and a replica with the old class."""

import cProfile
from typing import Annotated

import pytest

from admission import rules
from api_types import Range, Reference, Version
from tests.objects import kind, make
from tests.releases import PROD, V1, V2, V3, label, refused

Zone = kind("Zone", {"racks": (tuple[str, ...], ())})
NORTH = ("team", "north")
GIB = {"gib": (int, 1)}
RENAMED = {"spec.deletionProtection": "spec.protected"}


def findings(plane, cluster):
    return [(each.code, each.field) for review in plane.audit([cluster]) for each in review.denials]


def test_add_a_field(source, start):
    status = source.record(phase=str)
    old, new = (source.cluster(each, status_type=status) for each in (GIB, GIB | {"encrypted": (bool, False)}))
    (before := start(old)).create(make(old, "prod"))
    after = start(new)
    assert after.get(new, *PROD).spec.encrypted is False
    after.patch(new, *PROD, {"spec": {"encrypted": True}})
    written = [
        before.patch(old, *PROD, label()),
        before.update(make(old, "prod", gib=2)),
        before.patch_status(old, *PROD, {"status": {"phase": "up"}}),
        *before.apply([make(old, "prod", gib=3)]),
    ]
    assert "encrypted" not in str([each.to_dict() for each in written])
    assert after.get(new, *PROD).to_dict()["spec"] == {"gib": 3, "encrypted": True}


def test_add_a_field_inside_a_list_or_an_optional_part(source, start):
    def release(**more):
        node = source.record(name=str, **more)
        return source.cluster({"nodes": list[node], "spare": (node | None, None), **GIB})

    old, new, node = release(), release(ssd=(bool, False)), {"name": "a", "ssd": True}
    before, after = start(old), start(new)
    after.create(make(new, "prod", nodes=[node], spare=node))
    for change in ({"nodes": [{"name": "b"}, {"name": "a"}]}, {"spare": None}):
        with refused("outdated-process", f"spec.{min(change)}"):
            before.patch(old, *PROD, {"spec": change})
    before.patch(old, *PROD, {"spec": {"gib": 2, "spare": {"name": "b"}}})
    assert after.get(new, *PROD).to_dict()["spec"] == {"gib": 2, "nodes": [node], "spare": node | {"name": "b"}}


def test_add_a_required_field(source, start):
    def up(document):
        return document | {"spec": document["spec"] | {"engine": "postgres"}}

    old, careless = source.cluster(GIB), source.cluster(GIB | {"engine": str})
    start(old).create(make(old, "prod"))
    with refused("unreadable", "spec.engine: is required"):
        start(careless).get(careless, *PROD)
    new = source.cluster(GIB | {"engine": str}, V2, versions=(Version(V1, up=up),))
    assert start(new).get(new, *PROD).spec.engine == "postgres"


def test_remove_a_field(source, start):
    old, new = source.cluster(GIB | {"legacy": (str, "")}), source.cluster(GIB)
    (before := start(old)).create(make(old, "prod", legacy="kept"))
    after = start(new)
    after.update(make(new, "prod", gib=2))
    assert before.get(old, *PROD).spec.legacy == "kept"
    assert findings(after, new) == [("unknown-field", "spec.legacy")]
    start.store(new).migrate(drop_unknown=True)
    assert findings(start(new), new) == []
    assert before.get(old, *PROD).spec.legacy == ""


def test_rename_a_field(source, start):
    old = source.cluster({"deletionProtection": (bool, False)})
    new = source.cluster({"protected": (bool, False)}, V2, versions=(Version(V1, renamed=RENAMED),))
    (before := start(old)).apply([make(old, name, deletionProtection=True) for name in ("prod", "other")])
    after = start(new)
    assert after.patch(new, *PROD, label()).spec.protected is True
    for replica in (before, start(old)):
        assert replica.get(old, "team", "other").spec.deletionProtection is True
        with refused("outdated-process"):
            replica.get(old, *PROD)
        with refused("outdated-process"):
            replica.delete(old, "team", "other")
        with refused("outdated-process"):
            replica.create(make(old, "third"))
    with refused("outdated-process"):
        start.store(old).migrate(drop_unknown=True)


def test_rename_a_field_without_declaring_it(source, start):
    old, careless = source.cluster({"deletionProtection": (bool, False)}), source.cluster({"protected": (bool, False)})
    start(old).create(make(old, "prod", deletionProtection=True))
    with refused("needs-migration", rf'Version\("{V1}", renamed={{"spec.deletionProtection": "spec.protected"'):
        start(careless)
    start.store(careless, migrating=True).migrate()
    mistaken = start(careless)
    assert mistaken.patch(careless, *PROD, label()).spec.protected is False
    assert findings(mistaken, careless) == [("unknown-field", "spec.deletionProtection")]
    new = source.cluster({"protected": (bool, False)}, V2, versions=(Version(V1, renamed=RENAMED),))
    assert start(new).get(new, *PROD).spec.protected is True


def test_retype_a_field(source, start):
    def up(document):
        return document | {"spec": {"gib": int(document["spec"]["gib"].removesuffix("Gi"))}}

    old, careless = source.cluster({"gib": str}), source.cluster({"gib": int})
    (before := start(old)).create(make(old, "prod", gib="2Gi"))
    with refused("unreadable", "Cluster team/prod"):
        start(careless).get(careless, *PROD)
    new = source.cluster({"gib": int}, V2, versions=(Version(V1, up=up),))
    assert start(new).get(new, *PROD).spec.gib == 2
    with refused("outdated-process"):
        before.patch(old, *PROD, label())


def test_a_new_default(source, start):
    old = source.cluster({"public": (bool, False), "note": (str | None, None)})
    new = source.cluster({"public": (bool, True), "note": (str | None, "none")})
    (before := start(old)).create(make(old, "prod"))
    after = start(new)
    assert after.get(new, *PROD).to_dict()["spec"] == {"public": False, "note": "none"}
    after.create(make(new, "other"))
    assert before.patch(old, "team", "other", label()).spec.public is True


def test_a_new_default_on_an_indexed_path(source, start):
    references = (Reference("spec.zone", to=Zone),)
    old, new = (source.cluster({"zone": (str | None, each)}, references=references) for each in (None, "north"))
    (before := start(Zone, old)).apply([make(Zone, "north"), make(old, "prod")])
    with refused("still-referenced"):
        start(Zone, new).delete(Zone, *NORTH)
    with refused("outdated-process"):
        before.delete(Zone, *NORTH)


def test_a_tighter_constraint(source, start):
    old, new = source.cluster({"gib": int}), source.cluster({"gib": Annotated[int, Range(1, 10)]})
    (before := start(old)).create(make(old, "prod", gib=50))
    after = start(new)
    assert after.get(new, *PROD).spec.gib == 50
    assert findings(after, new) == [("out-of-range", "spec.gib")]
    with refused("out-of-range"):
        after.patch(new, *PROD, label())
    before.patch(old, *PROD, {"spec": {"gib": 60}})
    after.patch(new, *PROD, {"spec": {"gib": 10}})


def test_a_new_reference(source, start):
    old, new = (source.cluster({"zone": str}, references=each) for each in ((), (Reference("spec.zone", to=Zone),)))
    before = start(Zone, old)
    before.apply([make(Zone, "north"), make(old, "prod", zone="north"), make(old, "other", zone="nowhere")])
    after = start(Zone, new)
    assert findings(after, new) == [("reference-not-found", "spec.zone")]
    with refused("still-referenced"):
        after.delete(Zone, *NORTH)
    with refused("outdated-process"):
        before.delete(Zone, *NORTH)


def test_a_new_reference_on_a_new_field(source, start):
    place, reference = (
        source.record(zone=str, rack=str),
        Reference("spec.at.zone", to=Zone, item=("rack", "spec.racks[]")),
    )
    old, new = source.cluster(GIB), source.cluster(GIB | {"at": (place | None, None)}, references=(reference,))
    after = start(Zone, new)
    after.apply([make(Zone, "north", racks=["a"]), make(new, "prod", at={"zone": "north", "rack": "a"})])
    with refused("needs-migration", "the reference spec.at.zone"):
        start(Zone, old)
    with refused("still-referenced"):
        after.update(make(Zone, "north"))
    start.store(Zone, old, migrating=True).migrate(drop_unknown=True)
    start(Zone, old).delete(Zone, *NORTH)


@pytest.mark.parametrize("was_namespaced", [True, False])
def test_a_new_scope(source, start, was_namespaced):
    old, new = (source.cluster(GIB, namespaced=each) for each in (was_namespaced, not was_namespaced))
    created = (before := start(old)).create(make(old, "prod"))
    for read_only in (True, False):
        with refused("changed-scope", "Cluster"):
            start.store(new, read_only=read_only)
    before.delete(old, created.metadata.namespace, "prod")
    start(new).create(make(new, "prod"))


def test_a_new_version_with_no_conversion(source, start):
    old, new = source.cluster(GIB), source.cluster(GIB, V2)
    (before := start(old)).create(make(old, "prod", gib=2))
    assert start(new).patch(new, *PROD, label()).spec.gib == 2
    assert before.patch(old, *PROD, label("b")).spec.gib == 2


def test_a_new_name_for_the_kind(source, start):
    old, new = source.cluster(GIB), kind("Database", source.record(**GIB))
    (before := start(old)).create(make(old, "prod"))
    assert start(new).list(new) == []
    assert start.store(new).unloaded_kinds() == ["example.com/Cluster"]
    before.patch(old, *PROD, label())


def test_a_new_immutable_field_with_a_default(source, start):
    cluster = source.cluster({"engine": (str | None, None)})
    start(cluster).create(make(cluster, "prod"))
    added = [rules.Defaults(cluster, {"spec": {"engine": "postgres"}}), rules.Immutable(cluster, "spec.engine")]
    after = start(cluster, admissions=added)
    with refused("immutable"):
        after.patch(cluster, *PROD, {"spec": {"engine": "mysql"}})
    assert after.patch(cluster, *PROD, label()).spec.engine == "postgres"


def test_a_version_can_be_dropped_only_after_a_migration(source, start):
    old, last = source.cluster({"deletionProtection": bool}), source.cluster({"protected": (bool, False)}, V2)
    new = source.cluster({"protected": (bool, False)}, V2, versions=(Version(V1, renamed=RENAMED),))
    start(old).create(make(old, "prod", deletionProtection=True))
    start(new)
    with refused("unreadable", V1):
        start(last).get(last, *PROD)
    start.store(new).migrate()
    assert start(last).get(last, *PROD).spec.protected is True


def test_a_release_is_rolled_back_by_declaring_the_newer_version_in_the_older_class(source, start):
    old = source.cluster({"deletionProtection": bool})
    new = source.cluster({"protected": bool}, V2, versions=(Version(V1, renamed=RENAMED),))
    start(new).create(make(new, "prod", protected=True))
    back = Version(V2, renamed={"spec.protected": "spec.deletionProtection"})
    start.store(source.cluster({"deletionProtection": bool}, versions=(back,))).migrate()
    assert start(old).patch(old, *PROD, label()).spec.deletionProtection is True


def test_moving_a_field_out_of_a_part_leaves_nothing_unknown(source, start):
    old = source.cluster({"backup": source.record(hour=(int | None, None))})
    new = source.cluster(
        {"hour": (int | None, None)}, V2, versions=(Version(V1, renamed={"spec.backup.hour": "spec.hour"}),)
    )
    start(old).apply([make(old, "prod", backup={"hour": 3}), make(old, "other", backup={})])
    assert findings(start(new), new) == []


def test_each_write_through_an_older_version_keeps_what_it_cannot_show_and_is_answered_in_its_spelling(source, start):
    def down(document):
        return document | {part: {"n": document[part]["n"]} for part in ("spec", "status") if part in document}

    part = source.record(n=Annotated[int, Range(0, 9)], hidden=(bool, False))
    versions = Version(V1, down=down), Version(V2, renamed={"spec.x": "spec.n", "status.x": "status.n"})
    cluster = kind("Cluster", part, V3, status_type=part, versions=versions)
    plane, envelope = start(cluster), {"kind": "Cluster", "metadata": {"name": "prod", "namespace": "team"}}
    plane.sync([make(cluster, "prod", n=1, hidden=True, status={"n": 1, "hidden": True})])
    sent = cluster.from_dict(envelope | {"apiVersion": V1, "spec": {"n": 2}, "status": {"n": 2}})
    plane.update(sent)
    stored = plane.update_status(sent).to_dict()
    assert stored["spec"] == stored["status"] == {"n": 2, "hidden": True}
    for write, where in ((plane.patch, "spec"), (plane.patch_status, "status")):
        with refused("out-of-range", rf"{where}\.x"):
            write(cluster, *PROD, {"apiVersion": V2, where: {"x": 10}})


def test_only_a_document_of_another_version_runs_any_code_for_versions(source, start):
    def converts(plane, cluster):
        with cProfile.Profile() as profile:
            plane.patch(cluster, *PROD, {"spec": {"gib": plane.get(cluster, *PROD).spec.gib + 1}})
        return any(getattr(each.code, "co_filename", "").endswith("_version.py") for each in profile.getstats())

    old, new = source.cluster(GIB), source.cluster(GIB, V2, versions=(Version(V1, renamed={"spec.x": "spec.gib"}),))
    (before := start(old)).create(make(old, "prod"))
    assert not converts(before, old)
    assert converts(after := start(new), new)
    assert not converts(after, new)
