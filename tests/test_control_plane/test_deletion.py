"""Finalizers, cascades and owners."""

import contextlib
import json
import random
import threading
from collections import Counter

import pytest

import fault
from admission import ControlPlane, Identity, Operation, Pipeline, Request, files, pipeline_for, rules
from admission.stores import open_store
from api_types import OwnerReference, Reference
from tests.objects import document, kind, make
from tests.test_control_plane.stores import SmallStore

Region = kind("Region", namespaced=False)
Node = kind(
    "Node",
    {"parents": (list[str], ()), "uses": (list[str], ()), "region": (str | None, None), "host": (str | None, None)},
    references=(
        Reference("spec.parents[]", to="Node", on_delete="cascade"),
        Reference("spec.uses[]", to="Node"),
        Reference("spec.region", to=Region, on_delete="cascade"),
    ),
)
KINDS = (Region, Node)
HELD, RELEASE = {"finalizers": ["example.com/clean-up"]}, {"metadata": {"finalizers": None}}


def node(name, *parents, **parts):
    return make(Node, name, parents=list(parents), **parts)


def owned_by(*owners, **more):
    return {
        "ownerReferences": [
            {"apiVersion": each.api_version, "kind": each.kind, "name": each.metadata.name, "uid": each.metadata.uid}
            for each in owners
        ],
        **more,
    }


def plane_on(store, *admissions):
    return ControlPlane(store, pipeline_for(KINDS, admissions))


def left(plane):
    """A star marks an object that is being deleted."""
    objects = (obj for each in KINDS for obj in plane.list(each))
    return [obj.metadata.name + "*" * bool(obj.metadata.deletion_timestamp) for obj in objects]


@pytest.fixture(params=["memory", "sqlite", "postgres", "list-only"])
def store(request, tmp_path):
    if request.param == "list-only":
        yield SmallStore()
        return
    urls = {"memory": "memory:", "sqlite": f"sqlite:///{tmp_path}/state.db"}
    with open_store(urls.get(request.param) or request.getfixturevalue("postgres_url"), KINDS) as opened:
        yield opened


@pytest.fixture
def memory():
    return open_store("memory:", KINDS)


def test_a_finalizer_turns_a_delete_into_one_modification_and_its_removal_into_the_delete(memory):
    plane = plane_on(memory)
    start = plane.create(node("a", metadata=HELD)).metadata.resource_version
    marked = plane.delete(Node, "team", "a")
    assert marked == plane.get(Node, "team", "a")
    assert marked.metadata.generation == 2
    assert plane.delete(Node, "team", "a") == marked
    plane.patch(Node, "team", "a", RELEASE)
    assert [each.type for each in plane.watch(Node, after=start, timeout=0)] == ["MODIFIED", "DELETED"]


def test_only_a_delete_sets_the_timestamp_and_nothing_clears_it(memory):
    plane, by_hand = plane_on(memory), {"deletionTimestamp": "2030-01-01T00:00:00Z"}
    assert plane.create(node("a", metadata=HELD | by_hand)).metadata.deletion_timestamp is None
    with pytest.raises(fault.Invalid, match="deletionTimestamp"):
        plane.patch(Node, "team", "a", {"metadata": by_hand})
    plane.delete(Node, "team", "a")
    assert plane.update(node("a", metadata=HELD, host="new")).metadata.deletion_timestamp
    with pytest.raises(fault.Conflict, match="is being deleted"):
        plane.create(node("a"))


def test_a_finalizer_can_be_removed_whatever_the_rules_say_but_not_past_a_gate(memory):
    @rules.validator(Node, operations=[Operation.UPDATE, Operation.DELETE])
    def never(request):
        yield fault.Forbidden("never")

    @rules.gate(Node)
    def not_eve(request):
        if request.identity.subject == "eve":
            yield fault.Forbidden("not eve")

    plane_on(memory).create(node("a", metadata=HELD))
    marked, strict = plane_on(memory).delete(Node, "team", "a"), plane_on(memory, never, not_eve)
    assert pipeline_for(KINDS, [never]).review(Request.update(marked.patch(RELEASE), marked, store=memory)).allowed
    with pytest.raises(fault.Forbidden, match="never"):
        strict.patch(Node, "team", "a", RELEASE | {"spec": {"host": "smuggled"}})
    with pytest.raises(fault.Forbidden, match="not eve"):
        strict.patch(Node, "team", "a", RELEASE, identity=Identity("eve"))
    strict.patch(Node, "team", "a", RELEASE)
    assert left(strict) == []


def test_a_refusal_names_the_member_and_a_dry_run_gives_the_same(memory):
    @rules.gate(Node, operations=[Operation.DELETE])
    def owners_only(request):
        if request.old.spec.host != request.identity.subject:
            yield fault.Forbidden("is not yours")

    plane = plane_on(memory, owners_only)
    plane.apply([node("root", host="ada"), node("secret", "root", host="bob")])
    for dry_run in (True, False):
        with pytest.raises(fault.Forbidden) as refusal:
            plane.delete(Node, "team", "root", identity=Identity("ada"), dry_run=dry_run)
        assert refusal.value.resource == "Node team/secret"
    with pytest.raises(fault.Forbidden) as refusal:
        plane.delete(Node, "team", "root", identity=Identity("eve"))
    assert "secret" not in str(refusal.value)
    assert left(plane) == ["root", "secret"]


def test_a_plain_reference_to_a_member_refuses_the_cascade(store):
    (plane := plane_on(store)).apply([node("root"), node("child", "root"), node("user", uses=["child"])])
    with pytest.raises(fault.Conflict, match="still used by Node team/user"):
        plane.delete(Node, "team", "root")
    assert left(plane) == ["child", "root", "user"]


def test_a_deep_cascade_does_not_recurse_and_deletes_the_leaves_first(memory):
    plane, chain = plane_on(memory), [node(f"n{depth}", f"n{depth - 1}") for depth in range(1, 3000)]
    plane.apply([node("n0"), *chain, node("last", "n2999", metadata=HELD)])
    plane.delete(Node, "team", "n0")
    assert all(name.endswith("*") for name in left(plane))
    start = plane.list(Node).version
    plane.patch(Node, "team", "last", RELEASE)
    gone = [each.object.metadata.name for each in plane.watch(Node, after=start, timeout=0)]
    assert gone == ["last", *(f"n{depth}" for depth in reversed(range(3000)))]


def test_objects_that_reference_each_other_go_with_the_last_finalizer(store):
    (plane := plane_on(store)).apply([node("a", "b", metadata=HELD), node("b", "a")])
    plane.delete(Node, "team", "b")
    assert left(plane) == ["a*", "b*"]
    plane.patch(Node, "team", "a", RELEASE)
    assert left(plane) == []


def test_a_target_goes_when_the_kept_referrer_lets_go_of_it(store):
    (plane := plane_on(store)).apply([node("root"), node("child", "root", metadata=HELD)])
    plane.delete(Node, "team", "root")
    plane.patch(Node, "team", "child", {"spec": {"parents": None}})
    assert left(plane) == ["child*"]


def test_a_kept_object_still_counts_for_the_rest_of_its_batch(store):
    plane = plane_on(store, rules.Unique(Node, "spec.host"))
    old = plane.create(node("old", host="db", metadata=HELD))
    with pytest.raises(fault.Conflict, match="old"):
        plane.apply([node("new", host="db")], delete=[old])


def test_the_last_two_finalizers_in_two_namespaces_release_a_cluster_scoped_target(database_url):
    with open_store(database_url, KINDS) as store:
        plane = plane_on(store)
        for _ in range(10):
            plane.apply(
                [
                    make(Region, "north"),
                    *(node("a", namespace=each, region="north", metadata=HELD) for each in ("x", "y")),
                ]
            )
            plane.delete(Region, None, "north")
            threads = [threading.Thread(target=plane.patch, args=(Node, each, "a", RELEASE)) for each in ("x", "y")]
            for step in (threading.Thread.start, threading.Thread.join):
                [*map(step, threads)]
            assert left(plane) == []


def test_a_member_whose_rule_reads_every_namespace_widens_the_lock():
    Tag = kind("Tag", {"node": str}, references=(Reference("spec.node", to=Node, on_delete="cascade"),))

    @rules.validator(Tag, operations=[Operation.DELETE], across_namespaces=True)
    def everywhere(request):
        return ()

    plane = ControlPlane(store := SmallStore(), pipeline_for((*KINDS, Tag), [everywhere]))
    plane.apply([node("a"), make(Tag, "t", node="a")])
    plane.delete(Node, "team", "a")
    assert store.locked[-1] == {None}
    assert not store.objects


def test_an_owner_must_exist_in_the_namespace_with_that_uid(store):
    plane = plane_on(store)
    stranger, former = plane.create(node("stranger", namespace="other")), plane.create(node("owner"))
    plane.delete(Node, "team", "owner")
    owner = plane.create(node("owner"))
    for wrong in (
        node("a", metadata=owned_by(stranger)),
        node("a", metadata=owned_by(former)),
        make(Region, "a", metadata=owned_by(owner)),
    ):
        with pytest.raises(fault.Invalid) as refusal:
            plane.create(wrong)
        assert refusal.value.field == "metadata.ownerReferences[0]"


def test_an_object_loses_one_owner_and_goes_with_the_last(store):
    plane = plane_on(store)
    region, owner = plane.apply([make(Region, "north"), node("owner")])
    plane.create(node("child", metadata=owned_by(region, owner)))
    plane.delete(Node, "team", "owner")
    assert plane.get(Node, "team", "child").metadata.owner_references == (OwnerReference.to(region),)
    plane.delete(Region, None, "north")
    assert left(plane) == []


def test_orphans_stay_and_references_still_cascade(store):
    plane = plane_on(store)
    plane.apply([node("orphan", metadata=owned_by(plane.create(node("owner")))), node("child", "owner")])
    plane.delete(Node, "team", "owner", orphan=True)
    assert left(plane) == ["orphan"]
    assert plane.get(Node, "team", "orphan").metadata.owner_references == ()


def test_owners_are_refused_where_their_dependents_could_not_be_found():
    plane = ControlPlane(SmallStore(), Pipeline(rules.integrity(KINDS)))
    with pytest.raises(fault.Internal, match="pipeline_for"):
        plane.create(node("child", metadata=owned_by(plane.create(node("owner")))))


def test_a_process_without_the_dependents_kind_neither_deletes_nor_releases_the_owner(database_url):
    with open_store(database_url, KINDS) as full, open_store(database_url, [Region]) as partial:
        plane, lacking = plane_on(full), ControlPlane(partial, pipeline_for([Region]))
        plane.create(node("child", metadata=owned_by(plane.create(make(Region, "north", metadata=HELD)), **HELD)))
        with pytest.raises(fault.Conflict, match="not loaded"):
            lacking.delete(Region, None, "north")
        plane.delete(Region, None, "north")
        lacking.patch(Region, None, "north", RELEASE)
        assert left(plane) == ["north*", "child*"]
        plane.patch(Node, "team", "child", RELEASE)
        assert left(plane) == []


def test_deleting_a_collection_is_one_batch(store):
    (plane := plane_on(store)).apply([node("a"), node("b", uses=["a"]), node("c", uses=["b"])])
    with pytest.raises(fault.Conflict):
        plane.delete_all(Node, "team", fields="metadata.name!=c")
    assert len(plane.delete_all(Node, "team")) == 3
    assert left(plane) == []


def test_applying_files_keeps_the_finalizers_of_controllers(memory):
    (plane := plane_on(memory)).create(node("a", metadata=HELD))
    [review] = plane.sync([node("a", host="new")])
    assert review.object.metadata.finalizers == ("example.com/clean-up",)


def test_a_change_of_files_may_not_cascade_to_what_they_still_hold(tmp_path):
    for name, nodes in {"old": [("root",), ("child", "root")], "new": [("child", "root")]}.items():
        (tmp_path / f"{name}.json").write_text(
            "\n".join(json.dumps(document(Node, first, parents=rest)) for first, *rest in nodes)
        )
    report = files.load(tmp_path / "new.json", KINDS, pipeline_for(KINDS), against=tmp_path / "old.json")
    assert "reference-not-found" in {each.code for each in report.findings}


def test_files_may_name_owners_that_only_a_store_could_know(tmp_path, memory):
    owner = plane_on(memory).create(node("owner"))
    (tmp_path / "a.json").write_text(json.dumps(document(Node, "a", metadata=owned_by(owner))))
    assert files.load(tmp_path, KINDS, pipeline_for(KINDS)).ok


def assert_sound(objects):
    """Worked out from a plain list: nothing dangles, and a marked object stays only for some finalizer's sake."""
    by_name = {obj.metadata.name: obj for obj in objects}
    needs = {
        name: {*obj.spec.parents, *obj.spec.uses, *(each.name for each in obj.metadata.owner_references)}
        for name, obj in by_name.items()
    }
    marked = {name for name, obj in by_name.items() if obj.metadata.deletion_timestamp}
    staying = {name for name in marked if by_name[name].metadata.finalizers}
    for _ in by_name:
        staying |= {target for name in staying for target in needs[name] & marked}
    assert marked == staying
    for name, obj in by_name.items():
        assert needs[name] <= by_name.keys()
        assert name in marked or not needs[name] & marked
        assert all(by_name[each.name].metadata.uid == each.uid for each in obj.metadata.owner_references)


@pytest.mark.parametrize("seed", range(3))
def test_random_writes_leave_nothing_dangling_and_nothing_stuck(store, seed):
    dice, plane, seen = random.Random(seed), plane_on(store), Counter()
    for _ in range(250):
        objects = plane.list(Node)

        def some(most, objects=objects):
            return dice.sample(objects, min(len(objects), dice.randint(0, most)))

        def any_node():
            parents, uses = ([each.metadata.name for each in some(most)] for most in (2, dice.randint(0, 1)))
            metadata = owned_by(*some(2), **(HELD if dice.random() < 0.3 else {}))
            return node(dice.choice("abcdefgh"), *parents, uses=uses, metadata=metadata)

        name = dice.choice("abcdefgh")
        write = dice.choice(["apply", "apply", "apply", "batch", "delete", "release"])
        with contextlib.suppress(fault.Invalid, fault.Conflict, fault.NotFound, fault.BadRequest):
            if write == "delete":
                plane.delete(Node, "team", name, orphan=dice.random() < 0.3)
            elif write == "release":
                plane.patch(Node, "team", name, RELEASE)
            else:
                plane.apply([any_node()], some(2) if write == "batch" else ())
        assert_sound(after := plane.list(Node))
        seen.update(
            cascades=len(after) < len(objects) - 1, marks=any(each.metadata.deletion_timestamp for each in after)
        )
    assert seen["cascades"] and seen["marks"]
