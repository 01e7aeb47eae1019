from datetime import UTC, datetime

import attrs
import pytest

from admission.files._salvage import salvage
from api_types.v1alpha1 import Function, Namespace, Policy
from fault import Invalid
from tests.objects import document, make
from tests.test_api_types.kinds import (
    Colour,
    Match,
    Node,
    Not,
    Tier,
    Widget,
    WidgetSpec,
    faults,
    kind_of,
    kind_with,
    problems,
)


@pytest.mark.parametrize(
    ("key", "given", "decoded"),
    [
        ("text", None, "plain"),
        ("text", Tier.FREE, "free"),
        ("retries", None, None),
        ("retries", 2.0, 2),
        ("retries", -(1 << 63), -(1 << 63)),
        ("ratio", 1, 1.0),
        ("port", 80, 80),
        ("colour", "blue", Colour.BLUE),
        ("tier", "paid", Tier.PAID),
        ("level", 0, 0),
        ("since", "2030-01-31t11:00:00+02:00", datetime(2030, 1, 31, 9, tzinfo=UTC)),
        ("names", ["a"], ("a",)),
        ("gaps", [1, None], (1, None)),
        ("pair", ["a", 1], ("a", 1)),
        ("size", "big", "big"),
        ("size", 2, 2.0),
        ("tree", {"name": "a", "children": [{"name": "b"}]}, Node("a", [Node("b")])),
        ("filter", {"op": "not", "operand": {"op": "has", "text": "a"}}, Not("not", Match("a", "has"))),
    ],
)
def test_a_value_decodes_to_its_declared_type(key, given, decoded):
    value = getattr(make(Widget, "a", **{key: given}).spec, key)
    assert (type(value), value) == (type(decoded), decoded)


@pytest.mark.parametrize(
    ("spec", "field", "code"),
    [
        ({"text": 1}, "text", "wrong-type"),
        ({"text": b"a"}, "text", "wrong-type"),
        ({"text": "\ud800"}, "text", "wrong-format"),
        ({"enabled": "false"}, "enabled", "wrong-type"),
        ({"enabled": 1}, "enabled", "wrong-type"),
        ({"maxCount": True}, "maxCount", "wrong-type"),
        ({"maxCount": "1"}, "maxCount", "wrong-type"),
        ({"maxCount": 1.5}, "maxCount", "wrong-type"),
        ({"maxCount": 1 << 64}, "maxCount", "out-of-range"),
        ({"max_count": 1}, "max_count", "unknown-field"),
        ({"other": None}, "other", "unknown-field"),
        ({"ratio": True}, "ratio", "wrong-type"),
        ({"ratio": float("nan")}, "ratio", "out-of-range"),
        ({"ratio": 10**400}, "ratio", "out-of-range"),
        ({"colour": "RED"}, "colour", "not-an-option"),
        ({"colour": []}, "colour", "not-an-option"),
        ({"colour": 1 << 20000}, "colour", "not-an-option"),
        ({"level": True}, "level", "not-an-option"),
        ({"since": "2030-01-31T09:00:00"}, "since", "wrong-format"),
        ({"since": "2030-02-31T09:00:00Z"}, "since", "wrong-format"),
        ({"names": "abc"}, "names", "wrong-type"),
        ({"names": ["a", None]}, "names[1]", "wrong-type"),
        ({"pair": ["a"]}, "pair", "wrong-length"),
        ({"pair": ["a", "b"]}, "pair[1]", "wrong-type"),
        ({"limits": {"a.b": [1, "2"]}}, 'limits["a.b"][1]', "wrong-type"),
        ({"limits": {1: []}}, "limits.1", "invalid-key"),
        ({"logins": {"green": {"user": "a"}}}, "logins.green", "invalid-key"),
        ({"logins": {"red": {"user": None}}}, "logins.red.user", "required"),
        ({"size": True}, "size", "wrong-type"),
        ({"tree": {"name": "a", 1: 2}}, "tree.1", "unknown-field"),
        ({"tree": {"name": "a", "children": [{}]}}, "tree.children[0].name", "required"),
        ({"filter": {"text": "a"}}, "filter.op", "required"),
        ({"filter": {"op": ["is"]}}, "filter.op", "not-an-option"),
        ({"filter": {"op": "not"}}, "filter.operand", "required"),
        ({"filter": {"op": "not", "operand": 1}}, "filter.operand", "wrong-type"),
        ({"extra": {"a": [float("inf")]}}, "extra.a[0]", "out-of-range"),
        ({"extra": {"a": {1}}}, "extra.a", "wrong-type"),
    ],
)
def test_nothing_is_converted_and_a_problem_has_its_path(spec, field, code):
    assert faults(lambda: make(Widget, "a", **spec)) == [(f"spec.{field}", code)]


def test_every_problem_is_reported_at_once():
    found = problems(Function, metadata={"labels": {"a": 1}}, replicas="1", links=[{"alias": 1}, 2], colour="red")
    assert [field for field, _ in found] == [
        "metadata.labels.a",
        "spec.replicas",
        "spec.links[0].alias",
        "spec.links[0].target",
        "spec.links[1]",
        "spec.colour",
    ]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"spec": {"ceder": "a"}}, 'spec.ceder: unknown field; did you mean "cedar"?'),
        ({"sepc": {"cedar": "a"}}, 'sepc: unknown field; did you mean "spec"?'),
        ({"spec": {"cedar": "a"}, "metadata": {"nme": "a"}}, 'metadata.nme: unknown field; did you mean "name"?'),
        ({"spec": {"cedar": "a", "zzz": 1}}, "spec.zzz: unknown field; known: cedar"),
        ({"spec": {"cedar": 1}}, "spec.cedar: must be a string, not an integer; quote it"),
        ({"spec": {"cedar": "a"}, "kind": "Site"}, 'kind: must be "Policy"'),
        ({"spec": {"cedar": "a"}, "apiVersion": "v1"}, 'apiVersion: must be "funcd.io/v1alpha1"'),
        ({"spec": {"cedar": "a"}, "metadata": {}}, "metadata.name: is required"),
        ({}, "spec.cedar: is required"),
    ],
)
def test_one_mistake_gets_one_message_that_says_what_to_do(parts, message):
    with pytest.raises(Invalid) as caught:
        Policy.from_dict({"apiVersion": Policy.api_version, "kind": "Policy", "metadata": {"name": "a"}} | parts)
    assert str(caught.value) == message


def test_only_a_kind_that_declares_a_status_takes_one():
    assert problems(Widget, status={"phase": "Ready"}) == [("status", "unknown-field")]


def test_a_namespace_defaults_and_a_cluster_scoped_kind_has_none():
    assert make(Function, "a", namespace=None).metadata.namespace == "default"
    assert make(Namespace, "a").metadata.namespace is None
    cluster = kind_of(WidgetSpec, namespaced=False)
    assert problems(cluster, metadata={"namespace": "team"}) == [("metadata.namespace", "not-namespaced")]


def test_a_stored_document_reads_despite_newer_fields_and_tighter_constraints():
    stored = document(Widget, "a", metadata={"new": 1}, maxCount=10, tree={"name": "a", "new": 1}) | {"new": 1}
    assert Widget.from_dict(stored, stored=True) == make(Widget, "a", maxCount=10, tree={"name": "a"})
    assert faults(lambda: Widget.from_dict(document(Widget, "a", text=1), stored=True)) == [("spec.text", "wrong-type")]


def test_an_optional_spec_may_be_left_out():
    optional = attrs.frozen(kw_only=True)(
        type("Optional", (Widget,), {"__annotations__": {"spec": Node | None}, "spec": None})
    )
    assert optional.from_dict(document(optional, "a") | {"spec": None}).spec is None


def test_a_validator_refuses_with_its_own_words_only_if_they_are_a_fault():
    def even(_, __, value):
        if value % 2:
            raise Invalid("must be even", code="odd", field="value")

    kind = kind_with(int, attrs.field(validator=[attrs.validators.gt(0), even]))
    assert problems(kind, value=2) == []
    assert problems(kind, value=0) == [("spec", "invalid")]
    assert problems(kind, value=1) == [("spec.value", "odd")]


def test_a_converter_sees_only_a_well_typed_value_and_must_return_one():
    assert make(kind_with(str, attrs.field(converter=str.lower)), "a", value="AB").spec.value == "ab"
    assert problems(kind_with(int, attrs.field(converter=int)), value="1") == [("spec.value", "wrong-type")]
    assert problems(kind_with(str, attrs.field(converter=len)), value="a") == [("spec.value", "wrong-type")]


@pytest.mark.parametrize("converter", [None, list])
def test_a_class_that_contains_itself_is_built_once_for_each_level(converter):
    built = []

    @attrs.frozen
    class Level:
        below: "list[Level]" = attrs.field(factory=list, converter=converter)

        def __attrs_post_init__(self):
            built.append(self)

    spec = {}
    for _ in range(12):
        spec = {"below": [spec]}
    make(kind_of(Level), "a", **spec)
    assert len(built) == 13


def test_a_class_declared_inside_another_resolves_from_a_string():
    @attrs.frozen
    class Outer:
        @attrs.frozen
        class Inner:
            size: int

        inner: "Inner"

    assert make(kind_of(Outer), "a", inner={"size": 1}).spec.inner == Outer.Inner(1)


def test_salvage_keeps_what_is_sound_beside_what_is_not():
    links = [{"alias": 1, "target": "b"}, {"alias": "c", "target": "c"}]
    obj, found = salvage(Function, document(Function, "a", links=links, replicas="x", other=1))
    assert [link.target for link in obj.spec.links] == ["b", "c"]
    assert [problem.path for problem in found] == [
        ("spec", "links", 0, "alias"),
        ("spec", "replicas"),
        ("spec", "other"),
    ]


def test_salvage_finds_a_way_out_of_a_union_that_contains_itself():
    obj, _ = salvage(Widget, document(Widget, "a", filter={"op": "not"}))
    assert obj.spec.filter == Not("not", Not("not", Match("")))
