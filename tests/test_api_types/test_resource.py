import contextlib
import copy
import pickle
import re
import types
from datetime import datetime

import attrs
import pytest

from api_types import Json, Metadata, Pattern
from api_types._json._frozen import FrozenDict, FrozenList
from api_types._json._patch import merge_patch
from api_types._shape._values import same
from api_types.v1alpha1 import Workflow, WorkflowRun
from fault import BadRequest
from tests.objects import document, make
from tests.test_api_types.kinds import Node, Tier, Widget, WidgetSpec, faults, kind_of, kind_with, problems

SPEC = {"extra": {"a": [{"b": []}]}, "limits": {"a": [1]}, "tree": {"name": "a", "children": [{"name": "b"}]}}


def decoded():
    return make(Widget, "a", metadata={"labels": {"a": "b"}}, **SPEC)


def by_hand():
    spec = WidgetSpec(extra={"a": [{"b": []}]}, limits={"a": [1]}, names=["a"], tree=Node("a", [Node("b")]))
    return Widget(metadata=Metadata(name="a", labels=types.MappingProxyType({"a": "b"})), spec=spec)


def values_in(value):
    yield value
    if attrs.has(type(value)):
        value = attrs.astuple(value, recurse=False)
    if isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from values_in(member)


@pytest.mark.parametrize(
    "build",
    [
        decoded,
        by_hand,
        lambda: attrs.evolve(decoded(), spec=attrs.evolve(decoded().spec, extra=[{}])),
        lambda: decoded().patch({"spec": {"extra": {"c": [[]]}}}),
        lambda: Widget.from_dict(decoded().to_dict(), stored=True),
        lambda: pickle.loads(pickle.dumps(decoded())),
        lambda: copy.deepcopy(decoded()),
        lambda: make(kind_with(Json, attrs.Factory(lambda: {"a": []})), "a"),
        lambda: make(kind_with(Json, attrs.Factory(lambda self: [[]], takes_self=True)), "a"),
        lambda: make(kind_with(list[int], [1]), "a", value=None),
        lambda: make(kind_with(Node, Node("a", [])), "a"),
        lambda: make(kind_with(list[int], attrs.field(converter=sorted)), "a", value=[2, 1]),
        lambda: make(kind_with(list[int], attrs.field(converter=sorted)), "a", value=[1, 2]),
    ],
)
def test_an_object_is_frozen_at_every_depth_however_it_was_built(build):
    obj = build()
    assert {type(each) for each in values_in(obj) if isinstance(each, dict | list)} <= {FrozenDict, FrozenList}
    assert isinstance(obj.metadata.labels, FrozenDict)
    assert hash(obj.spec) == hash(copy.deepcopy(obj.spec))
    with pytest.raises(AttributeError):
        obj.spec = None


@pytest.mark.parametrize(("frozen", "plain"), [(FrozenDict, {"b": 1, "a": 2}), (FrozenList, [1, 0, 2])])
def test_no_method_of_dict_or_list_changes_a_frozen_one(frozen, plain):
    value = frozen(plain)
    for name in set(dir(type(plain))) - {"__init__"}:
        for arguments in [(), (0,), (2,), ("a",), ("c",), (0, 5), ("a", 5), ([("c", 5)],)]:
            with contextlib.suppress(TypeError, ValueError, LookupError, AttributeError):
                getattr(value, name)(*arguments)
            assert type(plain)(value) == plain, name


def test_an_object_shares_nothing_with_its_documents():
    source = document(Widget, "a", **copy.deepcopy(SPEC))
    obj = Widget.from_dict(source)
    source["spec"]["extra"]["a"].clear()
    obj.to_dict()["spec"]["extra"]["a"].clear()
    assert obj.spec.extra == SPEC["extra"]


def test_a_document_holds_only_plain_json():
    obj = make(Widget, "a", tier="free", logins={"red": {"user": "a"}}, history={"2030-01-31T09:00:00Z": True}, **SPEC)
    assert {type(each) for each in values_in(obj.to_dict())} == {dict, list, str, int, bool}
    assert (list(obj.to_dict()["spec"]["logins"]), obj.spec.tier) == (["red"], Tier.FREE)


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"max_count": True}, "spec.maxCount"),
        ({"names": "abc"}, "spec.names"),
        ({"since": datetime(2030, 1, 1)}, "spec.since"),
        ({"extra": [object()]}, "spec.extra[0]"),
    ],
)
def test_an_object_built_by_hand_is_type_checked(spec, field):
    found = faults(lambda: Widget(metadata=Metadata(name="a"), spec=WidgetSpec(**spec)))
    assert [path for path, _ in found] == [field]


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [(True, 1, False), (0, False, False), ([1], [True], False), ({"a": [0]}, {"a": [False]}, False), (1, 1.0, True)],
)
def test_true_is_not_one_in_any_comparison(left, right, equal):
    assert same(left, right) is same(right, left) is equal
    for build in [
        lambda value: make(Widget, "a", extra=value),
        lambda value: make(Widget, "a", extra=[value]).spec,
        lambda value: make(WorkflowRun, "a", workflow="b", input=value).spec,
        lambda value: make(Workflow, "a", steps=[{"name": "a", "params": value}]).spec,
    ]:
        assert (build(left) == build(right), build(left) != build(right)) == (equal, not equal)


@pytest.mark.parametrize(
    ("target", "patch", "merged"),
    [
        ({"x": 1, "y": 2}, {"x": 3, "z": 4}, {"x": 3, "y": 2, "z": 4}),
        ({"x": {"y": 1, "z": 2}}, {"x": {"y": None}, "w": None}, {"x": {"z": 2}}),
        ({"x": [1, 2]}, {"x": [None]}, {"x": [None]}),
        ({"x": 1}, {"x": {"y": {"z": None}}}, {"x": {"y": {}}}),
        ({"x": None}, {}, {"x": None}),
        ({"x": 1}, [1], [1]),
    ],
)
def test_a_merge_patch_merges_maps_removes_nulls_and_replaces_the_rest(target, patch, merged):
    before = copy.deepcopy((target, patch))
    assert merge_patch(target, patch) == merged
    assert (target, patch) == before


def test_patch_returns_a_checked_copy_in_which_null_restores_a_default():
    obj = make(Widget, "a", text="b", retries=5)
    assert obj.patch({"spec": {"retries": None, "tree": Node("c")}}) == make(Widget, "a", text="b", tree={"name": "c"})
    assert faults(lambda: obj.patch({"spec": {"text": 1}})) == [("spec.text", "wrong-type")]
    with pytest.raises(BadRequest):
        obj.patch([])


@pytest.mark.parametrize(
    ("name", "plural"),
    [("Queue", "queues"), ("Policy", "policies"), ("Gateway", "gateways"), ("Ingress", "ingresses")],
)
def test_a_kind_is_named_after_its_class(name, plural):
    kind = kind_of(Node, name)
    assert (kind.gvk, kind.plural) == (("example.com", "v1", name), plural)


def test_a_kind_may_choose_its_names_and_its_rule_for_names():
    kind = kind_of(WidgetSpec, kind="Person", plural="people", name_rule=Pattern("[A-Z]+"))
    assert (kind.gvk.kind, kind.plural) == ("Person", "people")
    assert (problems(kind, "AB"), problems(kind, "ab")) == ([], [("metadata.name", "wrong-format")])


def test_validate_reports_every_broken_constraint_with_its_path():
    spec = {
        "maxCount": 10,
        "names": ["a", "b", "a"],
        "gaps": [None, -1],
        "pair": ["A", 1],
        "limits": {"A": []},
        "logins": {"blue": {"user": "a", "password": "1"}},
        "size": "A",
        "tree": {"name": "a", "children": [{"name": "A"}]},
        "filter": {"op": "not", "operand": {"op": "is", "text": "long"}},
    }
    assert problems(Widget, **spec) == [
        ("spec.maxCount", "out-of-range"),
        ("spec.names[2]", "duplicate"),
        ("spec.names", "wrong-length"),
        ("spec.gaps[1]", "out-of-range"),
        ("spec.pair[0]", "wrong-format"),
        ("spec.limits.A", "invalid-key"),
        ("spec.logins.blue.password", "wrong-format"),
        ("spec.size", "wrong-format"),
        ("spec.tree.children[0].name", "wrong-format"),
        ("spec.filter.operand.text", "wrong-length"),
        ("spec", "at-most-one"),
    ]


def test_every_default_is_valid():
    assert problems(Widget) == []


@pytest.mark.parametrize("regex", ["(?i)a|b c", "(?i)(?s)a|b.c", r"(?xi) a | b\ c  # a comment", "A|B C"])
def test_the_schema_of_a_pattern_with_flags_matches_the_same_texts(regex):
    exported = re.compile(Pattern(regex).schema("string")["pattern"])
    assert [text for text in ("A", "B C", "A\n", "AB C", "") if exported.search(text)] == ["A", "B C"]
