"""The stored form, and converting between the versions of a kind."""

from typing import Literal

import attrs
import jsonschema
import pytest

import fault
from api_types import Version, json_schema, secret
from tests.objects import document, kind, make
from tests.releases import ATTRS, SOURCES, V1, V2, V3, refused


@pytest.fixture(params=SOURCES, ids=lambda each: each.library)
def source(request):
    return request.param


def as_v1(**spec):
    return {"apiVersion": V1, "kind": "Cluster", "metadata": {"name": "prod", "namespace": "team"}, "spec": spec}


def renaming(source, fields, **renamed):
    return source.cluster(fields, V2, versions=(Version(V1, **renamed),))


def to_mib(given):
    return given | {"spec": {"mib": given["spec"]["gib"] * 1024}}


def to_gib(given):
    return given | {"spec": {"gib": given["spec"]["mib"] // 1024}}


def problems(cluster, given):
    with pytest.raises(fault.Invalid) as refusal:
        cluster.from_dict(given)
    return {each.field: each.message for each in refusal.value.leaves()}


def test_the_stored_form_has_every_field_that_is_not_null(source):
    part = source.record(on=(bool, False))
    fields = {"n": (int, 0), "text": (str, ""), "items": (tuple[part, ...], ()), "none": (str | None, None)}
    cluster = source.cluster(fields | {"nulled": (str | None, "x"), "parts": list[part]})
    obj = make(cluster, "prod", nulled=None, parts=[{}])
    stored = obj.to_dict(stored=True)
    assert stored["spec"] == {"n": 0, "text": "", "items": [], "nulled": None, "parts": [{"on": False}]}
    assert cluster.from_dict(stored, stored=True) == obj


def test_only_the_stored_form_shows_the_fields_that_the_class_lacks(source):
    dog, cat = (source.record(type=Literal[tag], n=int) for tag in ("dog", "cat"))
    cluster = source.cluster(
        {"parts": list[source.record(n=int)], "byName": dict[str, source.record(n=int)], "pet": dog | cat}
    )
    new = {"n": 1, "token": "hunter2"}
    stored = document(cluster, "prod", status=new, parts=[new], byName={"a.b": new}, pet=new | {"type": "cat"}, top=new)
    stored["metadata"]["later"] = "hunter2"
    obj = cluster.from_dict(stored, stored=True)
    assert obj.to_dict(stored=True) == stored
    assert "hunter2" not in str([obj.to_dict(), obj.to_dict(stored=True, secrets=False), obj.spec, obj.metadata])


def test_more_unknown_fields_than_a_refusal_would_list_are_all_kept(source):
    cluster = source.cluster({"parts": list[source.record(n=int)]})
    stored = document(cluster, "prod", parts=[{"n": n, "later": n} for n in range(2100)])
    assert cluster.from_dict(stored, stored=True).to_dict(stored=True) == stored


RENAMES = {
    "in place": ({"spec.old": "spec.a"}, {"old": 1}, {"a": 1}),
    "a swap": ({"spec.a": "spec.b", "spec.b": "spec.a"}, {"a": 1, "b": 2}, {"a": 2, "b": 1}),
    "into a part": ({"spec.old": "spec.part.n"}, {"old": 1}, {"part": {"n": 1}}),
    "out of a part": ({"spec.old.n": "spec.a"}, {"old": {"n": 1}}, {"a": 1}),
    "a value becomes a part": ({"spec.part": "spec.part.n"}, {"part": 1}, {"part": {"n": 1}}),
    "a part becomes a value": ({"spec.a.n": "spec.a"}, {"a": {"n": 1}}, {"a": 1}),
    "in each item": ({"spec.parts[].x": "spec.parts[].n"}, {"parts": [{"x": 1}, {}]}, {"parts": [{"n": 1}, {}]}),
    "a list and its items": (
        {"spec.old": "spec.parts", "spec.old[].x": "spec.parts[].n"},
        {"old": [{"x": 1}]},
        {"parts": [{"n": 1}]},
    ),
}


def with_parts(source, renamed):
    part, number = source.record(n=(int | None, None), m=(int | None, None)), (int | None, None)
    fields = {"a": number, "b": number, "part": (part | None, None), "parts": (list[part] | None, None)}
    return renaming(source, fields, renamed=renamed)


@pytest.mark.parametrize(("renamed", "old", "new"), RENAMES.values(), ids=RENAMES)
def test_a_rename_gives_both_directions(source, renamed, old, new):
    obj = with_parts(source, renamed).from_dict(given := as_v1(**old))
    assert obj.to_dict()["spec"] == new
    assert obj.to_dict(api_version=V1) == given


def test_a_part_that_held_only_renamed_fields_goes_even_if_it_is_empty(source):
    cluster = with_parts(source, {"spec.old.n": "spec.a"})
    assert cluster.from_dict(as_v1(old={})).to_dict()["spec"] == {}
    assert cluster.from_dict(as_v1(old={}), stored=True).to_dict(stored=True)["spec"] == {}


@pytest.mark.parametrize(
    ("renamed", "stored", "patch", "result"),
    [
        ({"spec.a": "spec.b"}, {"a": 7}, {"a": 1}, {"a": 7, "b": 1}),
        ({"spec.a": "spec.b"}, {"a": 7}, {}, {"a": 7}),
        ({"spec.part": "spec.part.n"}, {"part": {"n": 2, "m": 7}}, {"part": 1}, {"part": {"n": 1, "m": 7}}),
    ],
)
def test_a_field_whose_place_an_old_name_takes_is_hidden_and_kept(source, renamed, stored, patch, result):
    obj = make(with_parts(source, renamed), "prod", **stored)
    assert "7" not in str(obj.to_dict(api_version=V1))
    assert obj.patch({"apiVersion": V1, "spec": patch}).to_dict()["spec"] == result


def test_every_error_is_spelt_as_the_caller_spells_it(source):
    fields = {"protected": (bool, False), "size": (int, 1), "zone": (str, "")}
    renamed = {"spec.deletionProtection": "spec.protected", "spec.gib": "spec.size"}
    cluster = renaming(source, fields, renamed=renamed)
    found = problems(cluster, as_v1(protected=True, gib="x", deletionProtecton=True, sise=1, zonee=""))
    assert found.keys() == {"spec.protected", "spec.gib", "spec.deletionProtecton", "spec.sise", "spec.zonee"}
    assert found["spec.protected"] == f"is called spec.deletionProtection in {V1}"
    assert found["spec.deletionProtecton"] == 'unknown field; did you mean "deletionProtection"?'
    assert found["spec.sise"] == "unknown field; known: deletionProtection, gib, zone"
    assert found["spec.zonee"] == 'unknown field; did you mean "zone"?'


def test_a_patch_through_a_version_keeps_what_that_version_cannot_show(source):
    cluster = renaming(source, {"mib": int, "encrypted": (bool, False)}, up=to_mib, down=to_gib)
    obj = make(cluster, "prod", mib=1500, encrypted=True)
    assert obj.patch({"apiVersion": V1, "spec": {"gib": 1}}) == obj
    assert obj.patch({"apiVersion": V1, "spec": {"gib": 2}}).to_dict()["spec"] == {"mib": 2048, "encrypted": True}


def test_a_version_that_needs_only_a_down_keeps_what_that_leaves_out(source):
    def down(given):
        return given | {"spec": {"gib": given["spec"]["gib"]}}

    obj = make(renaming(source, {"gib": (int, 0), "encrypted": (bool, False)}, down=down), "prod", encrypted=True)
    assert obj.patch({"apiVersion": V1, "spec": {"gib": 2}}).to_dict()["spec"] == {"gib": 2, "encrypted": True}


def test_a_list_with_hidden_fields_cannot_be_changed_through_that_version(source):
    def down(given):
        return given | {"spec": {"parts": [{"n": each["n"]} for each in given["spec"]["parts"]]}}

    cluster = renaming(source, {"parts": list[source.record(n=int, m=(int, 0))]}, down=down)
    with refused("outdated-version", "spec.parts"):
        make(cluster, "prod", parts=[{"n": 1, "m": 7}]).patch({"apiVersion": V1, "spec": {"parts": [{"n": 2}]}})


def test_a_version_with_no_down_is_read_but_not_served():
    obj = renaming(ATTRS, {"mib": int}, up=to_mib).from_dict(as_v1(gib=1))
    assert obj.spec.mib == 1024
    with pytest.raises(ValueError, match=V1):
        obj.to_dict(api_version=V1)
    with pytest.raises(fault.BadRequest, match=V1):
        obj.patch({"apiVersion": V1, "spec": {"gib": 2}})


def test_a_conversion_may_edit_its_document_in_place_even_where_two_parts_are_one():
    def up(given):
        for part in given["spec"]["parts"]:
            part["n"] *= 2
        return given

    given = as_v1(parts=[{"n": 1}] * 2)
    obj = renaming(ATTRS, {"parts": list[ATTRS.record(n=int)]}, up=up).from_dict(given)
    assert [each.n for each in obj.spec.parts] == [2, 2]
    assert given == as_v1(parts=[{"n": 1}, {"n": 1}])


def test_a_conversion_need_not_pass_on_the_kind_or_what_the_server_set():
    cluster = renaming(ATTRS, {}, up=lambda given: {"metadata": {"name": "prod", "namespace": "team"}})
    (given := as_v1())["metadata"]["uid"] = "u"
    assert cluster.from_dict(given).metadata.uid == "u"


@pytest.mark.parametrize(
    "conversion",
    [
        lambda given: int(given["spec"]["text"]),
        lambda given: None,
        lambda given: given | {"metadata": {"name": "other", "namespace": "team"}},
        lambda given: given | {"metadata": {"name": "prod"}},
    ],
)
def test_a_conversion_that_fails_is_internal_and_names_the_version_but_no_value(conversion):
    cluster = renaming(ATTRS, {"text": str}, up=conversion, down=conversion)
    obj = make(cluster, "prod", text="hunter2")
    for convert in (lambda: cluster.from_dict(as_v1(text="hunter2")), lambda: obj.to_dict(api_version=V1)):
        with pytest.raises(fault.Internal, match=V1) as failure:
            convert()
        assert "hunter2" not in str(failure.value)


def test_conversions_that_do_not_fit_together_are_not_blamed_on_the_caller():
    cluster = renaming(ATTRS, {"mib": int}, down=lambda given: given | {"spec": {"mib": "many"}})
    with refused("conversion-failed", V1):
        make(cluster, "prod", mib=1).patch({"apiVersion": V1, "spec": {"mib": 2}})


def test_a_secret_stays_hidden_in_another_version():
    @attrs.frozen
    class Spec:
        password: str = attrs.field(repr=secret)

    def down(given):
        return given | {"spec": {"login": f"admin:{given['spec']['password']}"}}

    versions = Version(V1, renamed={"spec.pw": "spec.password"}), Version(V2, down=down)
    obj = make(kind("Cluster", Spec, V3, versions=versions), "prod", password="hunter2")
    for version in (V1, V2):
        assert "hunter2" in str(obj.to_dict(api_version=version))
        assert "hunter2" not in str(obj.to_dict(api_version=version, secrets=False))


@pytest.mark.parametrize(
    ("versions", "message"),
    [
        ([Version(V2)], "another version"),
        ([Version("other.com/v1")], "same group"),
        ([Version(V1), Version(V1)], "twice"),
        ([Version(V1, renamed={"spec.a": "spec.old"})], "write old: current"),
        ([Version(V1, renamed={"spec.x": "spec.a", "spec.y": "spec.a"})], "two fields to one"),
        ([Version(V1, renamed={"spec.x[].n": "spec.a"})], "use up and down"),
        ([Version(V1, up={"spec.x": "spec.a"})], "needs functions"),
    ],
)
def test_a_version_that_cannot_work_is_refused_at_start_up(versions, message):
    with pytest.raises(ValueError, match=message):
        json_schema(ATTRS.cluster({"a": int}, V2, versions=tuple(versions)))


def test_the_json_schema_accepts_every_version_and_checks_what_it_can():
    cluster = ATTRS.cluster({"a": int}, V3, versions=(Version(V1, renamed={"spec.old": "spec.a"}), Version(V2)))
    is_valid = jsonschema.Draft202012Validator(json_schema(cluster)).is_valid
    assert is_valid(as_v1(old=1))
    assert not is_valid(as_v1(old=1) | {"metadata": {"name": "Not a label"}})
    for version in (V2, V3):
        assert is_valid(as_v1(a=1) | {"apiVersion": version})
        assert not is_valid(as_v1(old=1) | {"apiVersion": version})
    assert not is_valid(as_v1(a=1) | {"apiVersion": "example.com/v4"})


@pytest.mark.parametrize("stored", [True, False])
def test_a_field_that_a_conversion_leaves_out_is_kept_if_the_class_has_it(source, stored):
    def up(given):
        disks = [{"name": each["name"]} for each in reversed(given["spec"]["disks"])]
        return {"metadata": {"name": "prod", "namespace": "team"}, "spec": {"disks": disks, "tags": {}, "tier": "new"}}

    disk = source.record(name=str, zone=(str, ""))
    fields = {"disks": list[disk], "tags": dict[str, str], "owner": (str, ""), "tier": str, "size": (int, 0)}
    disks = [{"name": "a", "zone": "north", "gone": 1}, {"name": "b", "zone": "south"}]
    given = as_v1(disks=disks, tags={"a": "b"}, admin="ada", tier="old", size="large", gone=1)
    given["metadata"]["labels"] = {"a": "b"}
    obj = renaming(source, fields, up=up, renamed={"spec.admin": "spec.owner"}).from_dict(given, stored=stored)
    assert [(each.name, each.zone) for each in obj.spec.disks] == [("b", "south"), ("a", "north")]
    assert (obj.spec.owner, obj.spec.tier, obj.spec.size, obj.spec.tags) == ("ada", "new", 0, {})
    assert obj.metadata.labels == {"a": "b"} and "gone" not in str(obj.to_dict(stored=True))
