import pytest

from tests.test_files.manifests import API, check, manifest, only, stream

LIST = "apiVersion: v1\nkind: List\nitems:\n"
ITEM = "- {{apiVersion: funcd.io/v1alpha1, kind: Function, metadata: {{name: {}}}, spec: {}}}\n".format
JSON = '{"apiVersion": "funcd.io/v1alpha1", "kind": "Function",\n\t"metadata": {"name": "a"},\n"spec": ?}'

# In each text, § stands just before what must be pointed at.
YAML_CASES = {
    "value": manifest(spec="\n  replicas:   §many"),
    "constraint": manifest(spec="\n  replicas: §99"),
    "unknown key": manifest(spec="\n  image: x\n  §replica: 1"),
    "reference": manifest(spec="\n  links:\n  - alias: x\n    target: §nobody"),
    "missing field": manifest(spec="\n  links:\n  - §alias: x"),
    "later document": stream("# é\n", manifest(name="b"), manifest(spec="{replicas: §x}")),
    "after wide characters": manifest(spec="{image: é😀, replicas: §x}"),
    "dotted key": manifest(name="a, labels: {a.b/c: §1}"),
    "numeric key": manifest(name="a, labels: {0: §1}"),
    "kind": manifest("§Nothing"),
    "name": manifest(name="§A_b"),
    "no metadata": f"# first\n§{API}kind: Function\n",
    "list item": LIST + ITEM("a", "{}") + ITEM("b", "{replicas: §x}"),
    "list item that is no mapping": LIST + ITEM("a", "{}") + "- §3\n",
    "repeat in a list item": LIST + ITEM("a", "{}") + ITEM("b", "{image: x, §image: x}"),
    "repeat around a list": LIST + ITEM("a", "{}") + "§kind: List\n",
    "merged": manifest(spec="{<<: [{image: x}, {replicas: §x}]}"),
    "merged and not finite": manifest(spec="{<<: [{replicas: §.inf}]}"),
    "merged from an anchor": manifest(name="a, labels: &l {replicas: §x}", spec="{<<: *l}"),
    "overriding a merge": manifest(spec="{<<: {replicas: 1}, replicas: §x}"),
    "alias": manifest(spec="{image: &i x, replicas: §*i}"),
    "inside an alias": manifest(name="a, labels: &l {replicas: §x}", spec="*l"),
    "alias as a key": manifest(spec="{image: &i replicas, *i : §x}"),
    "syntax": stream(manifest(name="b"), manifest(spec="\n  image: a§: b")),
    "control character": stream(manifest(name="b"), manifest(spec="{image: é§\x07}")),
}
JSON_CASES = {
    "value": JSON.replace("?", r'{"image": "\"[\ud83d\ude00", "replicas": §"x"}'),
    "unknown key": JSON.replace("?", '{\n\n  §"replica": 1}'),
    "reference": JSON.replace("?", '{"links": [{"alias":"x","target":§"nobody"}]}'),
    "repeat": JSON.replace("?", '{"image": "x",\n §"image": "x"}'),
    "syntax": JSON.replace("?", '{"image": "x"\n §"replicas": 1}'),
    "list item": '{"kind": "List", "items": [\n' + JSON.replace("?", '{"replicas": §99}') + "]}",
}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        pytest.param(file, text, id=f"{file} {name}")
        for file, cases in (("a.yaml", YAML_CASES), ("a.json", JSON_CASES))
        for name, text in cases.items()
    ],
)
def test_a_finding_points_at_the_offending_text(file, text):
    before = text.partition("§")[0].split("\n")
    finding = only(check(text.replace("§", ""), file))
    assert (finding.file, finding.line, finding.column) == (file, len(before), len(before[-1]) + 1)


def test_a_byte_that_is_not_utf8_is_pointed_at():
    finding = only(check(manifest(spec="{image: é}").encode("latin-1")))
    assert (finding.line, finding.column) == (4, 15)
