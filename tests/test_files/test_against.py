import pytest

from admission import Pipeline, builtin, rules
from admission.files import load
from api_types.v1alpha1 import Function
from tests.test_files.manifests import (
    KINDS,
    accepted,
    judge,
    linking,
    manifest,
    names,
    only,
    save,
    stream,
)

BACK, FRONT = manifest(name="back"), linking("back")


def change(old, new, *admissions):
    pipeline = Pipeline([*builtin.admissions(), *admissions])
    return load(save("new.yaml", new), KINDS, pipeline, against=save("old.yaml", old), variables={})


def image(name, value):
    return manifest(name=name, spec=f"{{image: {value}}}")


def test_a_protected_delete_is_reported_where_the_object_stood():
    found = only(change(stream(FRONT, BACK), FRONT))
    assert (found.code, found.name, found.file, found.line) == ("still-referenced", "back", "old.yaml", 6)


def test_objects_deleted_together_do_not_block_each_other():
    assert names(change(stream(FRONT, BACK, manifest()), manifest())) == ["a"]


def test_an_immutable_field_cannot_change():
    found = only(change(image("a", "x"), image("a", "z"), rules.Immutable(Function, "spec.image")))
    assert (found.code, found.file) == ("immutable", "new.yaml")


@pytest.mark.parametrize("new", [manifest(), image("a", "x"), manifest(spec="{replicas: 2}")])
def test_a_default_that_a_mutator_fills_is_no_change(new):
    admissions = rules.Defaults(Function, {"spec": {"image": "x"}}), rules.Immutable(Function, "spec.image")
    assert accepted(change(manifest(), new, *admissions))[0].spec.image == "x"


def test_what_is_unchanged_is_not_judged():
    assert names(change(FRONT, stream(FRONT, manifest()))) == ["front", "a"]


def test_true_in_place_of_one_is_a_change():
    old, new = manifest("Note", spec="[1]"), manifest("Note", spec="[true]")
    assert accepted(change(old, new))[0].spec[0] is True


@pytest.mark.parametrize(
    "broken",
    [
        BACK + "x: [\n",
        BACK.replace("Function", "Functoin"),
        BACK.replace("back", "[back]"),
        BACK.replace("{name: back}", "{}"),
        BACK.replace("name: back", "name: [back"),
    ],
)
def test_an_object_that_cannot_be_read_is_not_taken_as_deleted(broken):
    assert only(change(stream(FRONT, BACK), stream(FRONT, broken))).file == "new.yaml"


def test_the_old_references_of_an_unreadable_object_protect_nothing():
    assert only(change(stream(FRONT, BACK), manifest(name="front", spec="["))).code == "invalid-syntax"


def test_an_empty_revision_deletes_nothing():
    assert only(change(stream(FRONT, BACK), "")).code == "no-documents"


@pytest.mark.parametrize("broken", [BACK + "x: [\n", BACK.replace("back", "[back]")])
def test_an_object_lost_from_the_old_revision_is_a_warning(broken):
    report = change(stream(FRONT, broken), stream(FRONT, BACK))
    assert names(report) == ["front", "back"]
    assert [(each.severity, each.file) for each in report.findings] == [("warning", "old.yaml")]


def test_an_immutable_field_that_was_unreadable_is_a_warning():
    report = change(image("a", "5"), image("a", "'5'"), rules.Immutable(Function, "spec.image"))
    assert [(each.severity, each.field) for each in report.findings] == [("warning", "spec.image")]


def test_an_object_that_was_unreadable_in_part_is_judged_once_mended():
    old = FRONT.replace("{links", "{replica: 1, links")
    assert only(change(old, FRONT)).code == "reference-not-found"


@pytest.mark.parametrize("rule", [rules.Unique(Function, "spec.image"), rules.Quota(Function, 1)])
def test_the_newcomer_is_blamed_and_a_rename_is_free(rule):
    old, newcomer = image("old", "x"), image("new", "x")
    assert only(change(old, stream(newcomer, old), rule)).name == "new"
    assert names(change(old, newcomer, rule)) == ["new"]


@pytest.mark.parametrize("folder", ["deploy", "apps/new"])
def test_a_folder_that_the_base_lacks_is_all_new(folder):
    save("base/README", "")
    save(f"{folder}/a.yaml", BACK)
    report = judge(folder, against=f"base/{folder}")
    assert [each.request.operation for each in report.reviews] == ["create"]
    assert [(each.severity, each.file) for each in report.findings] == [("warning", f"base/{folder}")]


@pytest.mark.parametrize("path", ["bsae/deploy", "base/deplyo", "old.yaml", "/deploy", "../deploy"])
def test_any_other_missing_revision_stops_the_check(path):
    save("base/deploy/a.yaml", BACK)
    save("deploy/a.yaml", BACK)
    with pytest.raises(FileNotFoundError, match="check out the base revision, or correct --against"):
        judge("deploy", against=path)


@pytest.mark.parametrize("path", ["", " ", "link"])
def test_a_blank_path_or_a_dangling_link_is_no_first_revision(path, tmp_path):
    (tmp_path / "link").symlink_to("gone")
    with pytest.raises(FileNotFoundError):
        judge(save("new.yaml", BACK), against=path)
