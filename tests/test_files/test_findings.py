import json
import random

import pytest
import yaml

from admission import pipeline_for
from admission.files import load
from api_types import Reference
from tests.objects import kind
from tests.test_files.manifests import check, judge, linking, manifest, only, save, stream


def test_every_error_is_reported_at_once_in_the_order_of_the_text():
    text = stream(
        manifest(spec="\n  replicas: 99\n  image: 1\n  colour: red\n  links: [{alias: x, target: nobody}]"),
        "a: b: c\n",
        manifest("Nothing", spec="{a: 1, a: 2}"),
    )
    report = judge(save("a.yaml", text), save("b.json", "{"))
    assert [(each.file, each.line, each.code) for each in report.findings] == [
        ("a.yaml", 5, "out-of-range"),
        ("a.yaml", 6, "wrong-type"),
        ("a.yaml", 7, "unknown-field"),
        ("a.yaml", 8, "reference-not-found"),
        ("a.yaml", 10, "invalid-syntax"),
        ("a.yaml", 13, "unknown-kind"),
        ("a.yaml", 15, "repeated-key"),
        ("b.json", 1, "invalid-syntax"),
    ]


BROKEN_TARGETS = {
    "field": manifest(name="back", spec="{replicas: x}"),
    "spec": manifest(name="back", spec="3"),
    "syntax": manifest(name="back", spec="{"),
    "kind": manifest("Functoin", "back"),
    "tag": manifest(name="back", spec="{replicas: !x y}"),
    "namespace": manifest(name="back, namespace: 1"),
    "misspelt name": manifest(name="back").replace("name", "nmae"),
    "misspelt metadata": manifest(name="back").replace("metadata", "metdata"),
    "name without a space": manifest(name="back").replace("name: ", "name:"),
    "kind without a space": "{apiVersion: funcd.io/v1alpha1, kind:Function, metadata: {name: back}}",
    "repeated name": manifest(name="other, name: back"),
    "encoding": manifest(name="back", spec="{image: é}").encode("latin-1"),
    "twice": stream(manifest(name="back"), manifest(name="back")),
}


@pytest.mark.parametrize("target", BROKEN_TARGETS.values(), ids=BROKEN_TARGETS)
def test_a_broken_object_is_one_error_and_hides_no_truly_missing_one(target):
    report = judge(save("a.yaml", target), save("b.yaml", linking("back")), save("c.yaml", linking("nobody", "c")))
    assert [finding.file for finding in report.findings] == ["a.yaml", "c.yaml"], str(report)


@pytest.mark.parametrize("tables", ["tabels: [{name: t}]", "tables: {name: t}", "tables: [t]"])
def test_a_broken_table_is_no_error_in_what_is_bound_to_it(tables):
    bound = manifest(spec="{kv: [{alias: x, store: s, table: t}]}")
    assert only(check(stream(bound, manifest("KVStore", "s", f"{{{tables}}}")))).kind == "KVStore"


def test_a_forgotten_separator_is_named_and_blames_nothing_else():
    report = check(stream(manifest() + manifest(name="back"), linking("back")))
    assert "put --- between" in report.findings[0].message
    assert {finding.code for finding in report.findings} == {"repeated-key"}


@pytest.mark.parametrize("link", ["{alias: x, target: 1}", "{alias: x}", "{alias: x, traget: a}", "3"])
def test_what_stands_in_for_a_broken_field_is_not_judged(link):
    assert only(check(manifest(spec=f"{{links: [{link}]}}"))).admission is None


SECRET = "90210417"
MISWRITTEN = [
    *(f"\n    A: {value}" for value in ("?", "?!", "[?]", '"?', "'?' x", "*?", "!?", "!x ?", "&?", "@?", "?: x", "|?")),
    *(f"\n    A: {value}" for value in (r'"\q?"', "?\x00", "!!bool ?", "?e999", "x?\n    A: x?", "{{ ? }}")),
    *("{A:?}", "{A=?}", "{A ?}", "{A:?, A:?}", "\n    A:?", "\n    A=?", "\n    - A=?", "\n\tA: ?", "?"),
]


@pytest.mark.parametrize("data", MISWRITTEN)
def test_no_finding_holds_a_secret(data):
    report = check(manifest("Secret", spec=f"\n  data: {data.replace('?', SECRET)}"))
    assert not report.ok
    assert SECRET not in str(report) + repr(report)


@pytest.mark.parametrize("value", ['"?', "?", "x?", r'"\q?"', '"?\n"', '"x" "?"', '"?!"'])
def test_no_finding_in_json_holds_a_secret(value):
    text = json.dumps(yaml.safe_load(manifest("Secret", spec="{data: {A: 0}}"))).replace("0", value)
    assert SECRET not in repr(only(check(text.replace("?", SECRET), "a.json")))


SAMPLE = stream(
    manifest(name="a, labels: &l {x: y}, tags: {<<: *l}", spec="\n  replicas: 1\n  links:\n  - {alias: x, target: b}"),
    manifest(name="b", spec="\n  kv: [{alias: x, store: s, table: t}]\n  image: |\n    é"),
    manifest("KVStore", "s", "\n  tables:\n  - name: t\n    owner: b\nstatus: {phase: Ready}"),
    manifest("Secret", spec="{data: {A: aGk=}}"),
)
PIECES = [
    *(bytes([byte]) for byte in b"[]{}:,-?&*!|>'\"%@#\\\t\n\r \x00\x1b\xff0"),
    *b"<<: |*l|&l |!!int |!%C0%80 |null|true|[]|{}|.nan|1e999|\\ud800|\n---\n|\n...\n|\n%TAG |List|items: ".split(b"|"),
    *(char.encode() for char in "\ufeff\u2028\x85"),
]


@pytest.mark.parametrize("file", ["a.yaml", "a.json"])
def test_a_mutated_file_ends_in_findings_only(file):
    as_json = json.dumps({"kind": "List", "items": list(yaml.safe_load_all(SAMPLE))}, indent=1)
    original = (SAMPLE if file == "a.yaml" else as_json).encode()
    assert check(original, file).ok
    chance, codes = random.Random(1), set()
    for _ in range(400):
        data = bytearray(original)
        for _ in range(chance.randint(1, 3)):
            start, source = chance.randrange(len(data)), chance.randrange(len(data))
            piece = chance.choice([chance.choice(PIECES), b"", data[source : source + chance.randrange(30)]])
            data[start : start + chance.choice([0, 1, 5])] = piece
        for finding in check(bytes(data), file).findings:
            assert str(finding).isprintable() and finding.line >= 1 and finding.column >= 1, data
            codes.add(finding.code)
    assert codes >= {"invalid-syntax", "unknown-field", "unknown-kind", "invalid-encoding"}


def test_a_misspelt_spec_is_not_blamed_for_what_it_would_have_held():
    job = kind("Job", {"after": str}, references=(Reference("spec.after", to="Job"),))
    text = "{apiVersion: example.com/v1, kind: Job, metadata: {name: a}, Spec: {after: a}}"
    assert only(load(save("a.yaml", text), [job], pipeline_for([job]))).field == "Spec"
