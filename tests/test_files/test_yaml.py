import json
import uuid

import pytest

from admission.files._manifests import derived_uid
from api_types import Resource
from tests.test_files.manifests import API, accepted, check, manifest, names, only, stream

TEXTS = "no yes on off y N tRUE 1:10 2024-01-31 0000-00-00 2024-01-31T09:00:00Z 1_000 0b11 1.2.3 1e = << nULL inf ٣"
VALUES = [
    *((text, text) for text in TEXTS.split()),
    *((text, True) for text in ("true", "True", "TRUE")),
    *((text, False) for text in ("false", "False", "FALSE")),
    *((text, None) for text in ("", "~", "null", "NULL")),
    *[("02149", 2149), ("-7", -7), ("+7", 7), ("0o17", 15), ("0xfF", 255), ("1e3", 1000.0), (".5", 0.5)],
    *[("'true'", "true"), ('"12"', "12"), ("!!str 12", "12"), ("! 12", "12"), ("!!int '12'", 12)],
    ("|\n    1\n    ---", "1\n---\n"),
    ("{1: a, true: b, null: c, .inf: d, &k 2: e}", {"1": "a", "true": "b", "null": "c", ".inf": "d", "2": "e"}),
    ("[&x {a: 1}, *x]", [{"a": 1}, {"a": 1}]),
    ("[&x {a: 1, b: 1}, {a: 2, <<: *x}]", [{"a": 1, "b": 1}, {"a": 2, "b": 1}]),
    ("{<<: [{a: 1}, {a: 2, b: 2}]}", {"a": 1, "b": 2}),
    ("{'<<': 1}", {"<<": 1}),
    ("\n    xml:lang:", {"xml:lang": None}),
    ("{xml:lang: null}", {"xml:lang": None}),
]


@pytest.mark.parametrize(("text", "value"), VALUES)
def test_text_means_what_the_core_schema_says(text, value):
    (note,) = accepted(check(manifest("Note", spec=f"\n  v: {text}")))
    assert json.dumps(note.spec["v"], sort_keys=True) == json.dumps(value, sort_keys=True)


@pytest.mark.parametrize(
    "text", [".inf", "-.INF", ".nan", "1e999", "!Ref x", "!!binary aGk=", "!!set {a}", "!!int x", "!!python/tuple [1]"]
)
def test_what_json_cannot_hold_is_refused(text):
    finding = only(check(manifest("Note", spec=f"\n  v: {text}")))
    assert (finding.code, finding.field, finding.line, finding.column) == ("invalid-scalar", "spec.v", 5, 6)


@pytest.mark.parametrize("text", ["8080", "02142", "1.10", "true", "1e3", "0x1F"])
def test_a_number_or_boolean_where_a_string_belongs_is_told_to_be_quoted(text):
    assert "quote it" in only(check(manifest("ConfigMap", spec=f"{{data: {{A: {text}}}}}"))).message


def test_a_repeated_key_is_refused_with_both_lines():
    finding = only(check(stream(manifest(name="b"), manifest(spec="\n  image: x\n  runtime: w\n  'image': z"))))
    assert (finding.field, finding.line) == ("spec.image", 12)
    assert "line 10 and again on line 12" in finding.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (manifest(spec="\n\timage: x"), "spaces, not tabs"),
        (manifest() + "```\n", "Markdown fence"),
        (manifest().replace("apiVersion: ", "apiVersion:\xa0"), "line 1 has a no-break"),
        (manifest().replace("kind: ", "kind:\xa0"), "line 2 has a no-break"),
        (manifest(name="{{ .Values.name }}"), "render it first"),
        (manifest(spec="{image: *x}"), "no anchor"),
        (manifest(spec="&x {image: *x}"), "no anchor"),
        (stream(manifest(name="b", spec="&x {}"), manifest(spec="*x")), "no anchor"),
        (manifest(spec="{<<: 1}"), "needs a mapping"),
        (manifest(spec="{image:x}"), "a colon and a space"),
        (manifest(spec='{image: "x\n\n'), "starts on line 4"),
        (manifest(spec=r'{image: "\ud83d\ude00"}'), "surrogate pairs"),
        (manifest(spec="!%ED%A0%80 {}"), "not UTF-8"),
        (manifest(spec="{image: é}").encode("latin-1"), "save the file as UTF-8"),
        ("kind: Function\n", "apiVersion, or _format_version"),
        (API, "kind: is required"),
        ("- a\n", "kind: List"),
        ("hello\n", "must be a mapping"),
        (manifest("Functoin"), 'did you mean "Function"'),
        ("apiVersion: v1\nkind: List\nitems: 3\n", "list of items"),
        *((text, "no document") for text in ("", "# nothing\n", "---\n---\n", "\ufeff")),
    ],
)
def test_a_mistake_is_named(text, cause):
    assert cause in str(only(check(text)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,\n}', "trailing comma"),
        ("[1, ]", "trailing comma"),
        ("// note\n{}", "no comments"),
        ("```json\n{}\n```", "Markdown fence"),
        ('{"a":\xa01}', "no-break"),
    ],
)
def test_a_mistake_in_json_is_named(text, cause):
    assert cause in only(check(text, "a.json")).message


def test_empty_documents_markers_and_directives_are_skipped():
    text = f"---\n# none\n---\n{manifest()}...\n%YAML 1.2\n--- # next\n{manifest(name='b')}---\n"
    assert names(report := check(text)) == ["a", "b"]
    assert report.checked == 2


def test_files_joined_with_their_boms_are_read():
    assert names(check(stream("\ufeff" + manifest(), "\ufeff" + manifest(name="b")))) == ["a", "b"]


def note(name, **spec):
    return {"apiVersion": "funcd.io/v1alpha1", "kind": "Note", "metadata": {"name": name}, "spec": spec}


@pytest.mark.parametrize("file", ["a.json", "a.JSON", "a.yaml"])
def test_a_json_list_is_expanded_and_read_as_json_reads_it(file):
    spec = {"<<": ["😀", 'a"\\/\n', "null", "\u2028"], "n": [-0.5, 1e21, 10, True, None, {}, []], "k" * 2000: 1}
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": [note("a", **spec), note("b")]}, indent="\t")
    first, second = accepted(check(text, file))
    assert (first.to_dict()["spec"], second.metadata.name) == (spec, "b")


@pytest.mark.parametrize("value", ["NaN", "Infinity", "-Infinity", "1e999", '"\\ud83d"', '{"a": 1, "a": 1}'])
def test_json_is_as_strict_as_yaml(value):
    assert only(check(json.dumps(note("a", v=0)).replace("0", value), "a.json")).field.startswith("spec.v")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("bom", "encoding"), [("", "utf-8"), *(("\ufeff", each) for each in ("utf-8", "utf-16-le", "utf-16-be"))]
)
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.yaml", stream(manifest(name="b"), manifest("Note", spec="\n  v: |\n    é\n    😀\n  w: 777"))),
        ("a.json", json.dumps(note("a", v="é😀", w=777), indent=2, ensure_ascii=False)),
    ],
    ids=["yaml", "json"],
)
def test_bom_utf16_and_line_ends_change_nothing(file, text, bom, encoding, newline):
    def saved(text):
        return check((bom + text.replace("\n", newline)).encode(encoding), file)

    assert [obj.spec for obj in accepted(saved(text))] == [obj.spec for obj in accepted(check(text, file))]
    broken = text.replace("777", "1e999")
    assert only(saved(broken)) == only(check(broken, file))


def test_a_file_may_carry_status():
    assert accepted(check(manifest() + "status: {phase: Ready}\n"))[0].status.phase == "Ready"


def test_the_uid_is_derived_and_what_a_server_set_is_ignored():
    exported = (
        "a, uid: x, resourceVersion: 7, generation: 9, creationTimestamp: null, managedFields: [{}], selfLink: /a,"
        " deletionTimestamp: 2030-01-31T09:00:00Z, deletionGracePeriodSeconds: 0"
    )
    objects = accepted(check(stream(manifest(name=exported), manifest(name="a, namespace: b"), manifest("Namespace"))))
    root = uuid.UUID("63e50ab2-677a-54d3-8d1e-c0cb29ceae94")
    paths = ["functions/default/a", "functions/b/a", "namespaces/a"]
    assert [obj.metadata.uid for obj in objects] == [str(uuid.uuid5(root, path)) for path in paths]
    assert objects[0].metadata.generation == 1


def test_a_known_name_has_its_known_uid():
    class Model(Resource):
        api_version = "example.com/v1"
        namespaced = False

    assert derived_uid(Model, None, "gpt-4o") == "6efd592d-a73b-573d-8e2c-e9e103692f92"


@pytest.mark.parametrize("file", ["a.json", "a.yaml"])
@pytest.mark.parametrize("between", ["", "\n", "\r\n\ufeff"])
@pytest.mark.parametrize("indent", [None, 2])
def test_json_objects_may_follow_one_another(file, between, indent):
    assert names(check(between.join(json.dumps(note(name, v="}{"), indent=indent) for name in "abc"), file)) == [*"abc"]


def test_a_mistake_in_a_later_json_object_has_its_line():
    first, second = (json.dumps(note(name, v=0)) for name in "ab")
    assert only(check(f"{first}\n\n{second.replace('0', 'NaN')}", "a.json")).line == 3
    assert only(check(f"{first}\n\n{second[:-1]}", "a.json")).line == 3
    assert "no comma" in only(check(f"{first},\n{second}", "a.json")).message


def test_a_kinds_own_list_stands_for_its_items():
    items = [note("a"), {"metadata": {"name": "b"}, "spec": 1}]
    text = json.dumps({"apiVersion": "funcd.io/v1alpha1", "kind": "NoteList", "metadata": {}, "items": items})
    assert names(check(text)) == ["a", "b"]
    assert only(check(text.replace("NoteList", "NoetList"))).code == "unknown-kind"
