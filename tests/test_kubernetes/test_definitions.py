"""The CRDs that a cluster refuses, and reading them from files."""

import pytest
import yaml

from admission.kubernetes import Cluster
from fault import Invalid
from tests.test_kubernetes.crds import INTEGER, STRING, crd, crd_of, list_of, record, ruled, version, widget

SPEC = "spec.versions[0].schema.openAPIV3Schema.properties.spec"
RULE = ".x-kubernetes-validations[0]"


def refused_fields(*documents):
    with pytest.raises(Invalid) as refusal:
        Cluster(documents)
    return [each.field for each in refusal.value.leaves()]


@pytest.mark.parametrize(
    ("schema", "field"),
    [
        ({}, ".type"),
        ({"type": ["string", "null"]}, ".type"),
        ({"type": "array"}, ".items"),
        (STRING | {"$ref": "#/a"}, ".$ref"),
        (STRING | {"const": "a"}, ".const"),
        (STRING | {"pattern": "(?=a)"}, ".pattern"),
        (STRING | {"anyOf": [STRING]}, ".anyOf[0].type"),
        (record(a=STRING) | {"additionalProperties": False}, ".additionalProperties"),
        (list_of(STRING) | {"uniqueItems": True}, ".uniqueItems"),
        (list_of(record(a=STRING), "map", "a"), ".items.properties.a"),
        (list_of(record(a=STRING), "set"), ".items.x-kubernetes-map-type"),
        (INTEGER | {"default": "a"}, ".default"),
        (record(a=STRING) | {"default": {"b": 1}}, ".default.b"),
        (ruled(INTEGER | {"default": 0}, "self > 0"), ".default"),
        (ruled(INTEGER, "self >"), f"{RULE}.rule"),
        (ruled(INTEGER, "math.abs(self) > 0"), f"{RULE}.rule"),
        (ruled(INTEGER, "self > 0 &&\nself < 5"), f"{RULE}.message"),
        (ruled(record(a=STRING), {"rule": "true", "fieldPath": ".b"}), f"{RULE}.fieldPath"),
        (ruled(INTEGER, {"rule": "true", "optionalOldSelf": True}), f"{RULE}.optionalOldSelf"),
        (list_of(ruled(INTEGER, "self == oldSelf")), f".items{RULE}.rule"),
    ],
)
def test_a_bad_schema_is_refused_at_its_place(schema, field):
    assert refused_fields(crd(schema)) == [SPEC + field]


@pytest.mark.parametrize(
    ("definition", "field"),
    [
        (crd(STRING) | {"metadata": {"name": "other"}}, "metadata.name"),
        (crd(STRING) | {"apiVersion": "apiextensions.k8s.io/v1beta1"}, "apiVersion"),
        (crd(STRING) | {"spec": []}, "spec"),
        (crd(STRING, group="example"), "spec.group"),
        (crd(STRING, group="a.k8s.io"), 'metadata.annotations["api-approved.kubernetes.io"]'),
        (crd(STRING, versions=[]), "spec.versions"),
        (crd_of(version("v1", record()), version("v1", record())), "spec.versions[1]"),
    ],
)
def test_a_bad_header_is_refused_at_its_place(definition, field):
    assert refused_fields(definition) == [field]


def test_a_crd_may_be_given_twice_only_if_it_says_the_same():
    assert len(Cluster([crd(STRING), crd(STRING)]).kinds) == 1
    assert refused_fields(crd(STRING), crd(INTEGER)) == ["spec"]


def test_a_definition_that_contains_itself_is_refused():
    schema = record()
    schema["properties"]["again"] = schema
    with pytest.raises(Invalid, match="nested at most"):
        Cluster([crd(schema)])


def test_a_later_change_to_a_document_does_not_reach_the_cluster():
    cluster = Cluster([crd(schema := INTEGER | {"maximum": 1})])
    schema["maximum"] = 9
    assert not cluster.review(widget(5)).allowed


def test_reading_takes_definitions_from_lists_and_passes_over_the_rest(tmp_path):
    (tmp_path / "all.yaml").write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [crd(STRING), 1]}))
    (tmp_path / "chart.yaml").write_text("{{ include CustomResourceDefinition }}: {{ a }}\n")
    (tmp_path / "empty.yaml").write_text("")
    assert [kind.kind for kind in Cluster.read(tmp_path).kinds] == ["Widget"]


def test_a_definition_is_read_as_kubectl_reads_it(tmp_path):
    text = yaml.safe_dump(crd(INTEGER | {"maximum": "BOUND", "nullable": "SWITCH"}))
    (tmp_path / "crd.yaml").write_text(text.replace("BOUND", "010").replace("SWITCH", "yes"))
    assert [Cluster.read(tmp_path).review(widget(each)).allowed for each in (8, 9, None)] == [True, False, True]


@pytest.mark.parametrize(
    ("slip", "says"),
    [
        ("type: strnig", "must be one of"),
        ("type: [string", "not valid YAML"),
        ("{type: string, type: string}", "again"),
    ],
)
def test_a_refusal_has_its_file_and_line(tmp_path, slip, says):
    lines = ["# A comment", "---", *yaml.safe_dump(crd(STRING), sort_keys=False).splitlines()]
    lines = [each for each in lines if "storage" not in each]
    lines.insert(lines.index("    served: true"), "    storage: true")
    (file := tmp_path / "crd.yaml").write_text("\n".join(lines).replace("type: string", slip))
    with pytest.raises(Invalid, match=says) as refusal:
        Cluster.read(file)
    assert str(refusal.value).startswith((f"{file}:{len(lines)}:", f"{file}:{len(lines) + 1}:1"))
