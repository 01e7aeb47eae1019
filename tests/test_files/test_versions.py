"""Files in an older version of their kind."""

from typing import Annotated

import pytest

from admission import pipeline_for, rules
from admission.files import load
from api_types import Range, Reference, Version
from tests.objects import kind
from tests.releases import SOURCES, V1, V2, V3
from tests.test_files.manifests import accepted, only, save

Zone = kind("Zone", version=V3)


def up(document):
    return document | {"spec": {"size": document["spec"]["mib"] // 1024}}


@pytest.fixture(params=SOURCES, ids=lambda each: each.library)
def check(request):
    fields = {"size": (Annotated[int, Range(1, 10)], 1), "zone": (str | None, None)}
    versions = Version(V1, renamed={"spec.gib": "spec.size", "spec.site": "spec.zone"}), Version(V2, up=up)
    cluster = request.param.cluster(fields, V3, versions=versions, references=(Reference("spec.zone", to=Zone),))
    pipeline = pipeline_for([Zone, cluster], [rules.Immutable(cluster, "spec.size")])
    return lambda text, before=None: load(
        [save("a.yaml", text)], [Zone, cluster], pipeline, against=before and [save("before.yaml", before)]
    )


def cluster(version, *lines):
    """The first field of the spec is on line 5."""
    return f"apiVersion: {version}\nkind: Cluster\nmetadata: {{name: prod}}\nspec:\n" + "".join(
        f"  {x}\n" for x in lines
    )


def test_a_file_of_any_version_gives_the_current_class(check):
    for text in (cluster(V1, "gib: 2"), cluster(V2, "mib: 2048"), cluster(V3, "size: 2")):
        assert accepted(check(text))[0].to_dict()["spec"] == {"size": 2}


@pytest.mark.parametrize(
    ("line", "code", "field", "column"),
    [
        ("gib: many", "wrong-type", "spec.gib", 8),
        ("gib: 11", "out-of-range", "spec.gib", 8),
        ("site: nowhere", "reference-not-found", "spec.site", 9),
        ("size: 2", "unknown-field", "spec.size", 3),
    ],
)
def test_an_error_has_the_place_and_the_spelling_of_the_file(check, line, code, field, column):
    found = only(check(cluster(V1, "# a comment", line)))
    assert (found.code, found.field) == (code, field)
    assert (found.line, found.column) == (6, column)


@pytest.mark.parametrize(("line", "codes"), [("mib: 02000", ["leading-zero"]), ("mib: 2048\n  note: ${NOTE}", [])])
def test_a_doubtful_value_is_looked_into_in_a_version_that_is_not_served(check, line, codes):
    assert [each.code for each in check(cluster(V2, line)).findings] == codes


def test_one_mistake_hides_no_other(check):
    report = check(cluster(V1, "size: 2", "gib: many", "site: nowhere"))
    assert [(each.line, each.field) for each in report.findings] == [
        (5, "spec.size"),
        (6, "spec.gib"),
        (7, "spec.site"),
    ]


def test_a_target_that_cannot_be_read_is_not_also_reported_as_missing(check):
    zone = f"---\napiVersion: {V3}\nkind: Zoen\nmetadata: {{name: north}}\n"
    assert only(check(cluster(V1, "site: north") + zone)).code == "unknown-kind"


def test_a_conversion_that_crashes_is_reported_at_its_document(check):
    found = only(check("# a comment\n" + cluster(V2, "gib: 1")))
    assert (found.code, found.line) == ("conversion-failed", 2)
    assert V2 in found.message


def test_an_undeclared_version_is_told_the_declared_ones(check):
    assert f"{V3} or {V1} or {V2}" in only(check(cluster("example.com/v4", "size: 1"))).message


def test_moving_a_file_to_another_version_is_no_change(check):
    assert check(cluster(V3, "size: 2"), before=cluster(V1, "gib: 2")).reviews == []


@pytest.mark.parametrize(
    ("before", "after", "field"),
    [
        (cluster(V1, "gib: 2"), cluster(V3, "size: 3"), "spec.size"),
        (cluster(V3, "size: 2"), cluster(V1, "gib: 3"), "spec.gib"),
    ],
)
def test_a_change_across_versions_is_spelt_as_the_new_revision_has_it(check, before, after, field):
    found = only(check(after, before=before))
    assert (found.code, found.field, found.line) == ("immutable", field, 5)


def test_a_field_that_the_previous_revision_got_wrong_under_another_name_may_be_mended(check):
    report = check(cluster(V3, "size: 3"), before=cluster(V1, "gib: many"))
    assert report.ok
    assert [each.field for each in report.findings] == ["spec.size"]
