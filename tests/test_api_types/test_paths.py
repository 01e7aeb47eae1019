import pytest
from hypothesis import given, strategies as st

from api_types import Reference
from api_types._json._paths import EACH, blamed, parse, render
from api_types._model._kind_info import kind_info
from api_types._model._kinds import terms
from api_types._shape._values import differences, unchanged
from api_types.v1alpha1 import Function, WorkflowRun
from tests.objects import make
from tests.test_api_types.kinds import Widget


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ((), ""),
        (("spec", "links", 0, "target"), "spec.links[0].target"),
        (("spec", "links", EACH), "spec.links[]"),
        (("labels", "example.com/tier"), 'labels["example.com/tier"]'),
        (("a\n", ""), r'["a\n"][""]'),
    ],
)
def test_a_path_has_one_spelling(path, text):
    assert (render(path), parse(text)) == (text, path)


@given(st.lists(st.text() | st.integers(EACH, 10**9)).map(tuple))
def test_any_path_renders_to_printable_text_that_parses_back(path):
    assert render(path).isprintable()
    assert parse(render(path)) == path


@pytest.mark.parametrize("text", ["a..b", "a.", "a[", "a[b]", "a[-1]", "a[0]b", 'a["b]'])
def test_a_malformed_path_is_refused_and_blames_everything(text):
    with pytest.raises(ValueError, match="not a field path"):
        parse(text)
    assert blamed(text) == ()


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("spec.gaps[]", {"1"}),
        ("spec.ratio", {"1"}),
        ("spec.enabled", {"true"}),
        ("spec.colour", {"red"}),
        ("spec.since", set()),
        ("spec.pair[0]", {"p"}),
        ("spec.logins[].user", {"u"}),
        ("spec.logins.red.user", {"u"}),
        ("spec.filter.text", {"t"}),
        ("spec.extra.any", {'{"a":1,"b":2}'}),
    ],
)
def test_a_path_reaches_its_values_and_skips_nulls(path, found):
    spec = {"gaps": [1, None], "ratio": 1, "pair": ["p", 1], "logins": {"red": {"user": "u"}}}
    obj = make(Widget, "a", filter={"op": "is", "text": "t"}, extra={"any": {"b": 2.0, "a": 1}}, **spec)
    assert terms(obj, path) == found


@pytest.mark.parametrize(
    ("path", "advice"),
    [("spec.link", 'did you mean "links"'), ("spec.links.target", r"write \[\]"), ("spec.image.a", "spec.image.a")],
)
def test_a_path_that_the_kind_lacks_is_refused_with_advice(path, advice):
    with pytest.raises(ValueError, match=f"Function has no field.*{advice}"):
        kind_info(Function).path(path)


def test_differences_name_the_smallest_paths_by_their_keys_in_documents():
    old = make(Widget, "a", extra={"a": 1, "b": 1}, logins={"red": {"user": "a"}})
    new = old.patch({"spec": {"maxCount": 2, "extra": {"a": True, "c": 1}, "logins": {"red": {"user": "b"}}}})
    changed = ["spec.maxCount", "spec.logins.red.user", "spec.extra.a", "spec.extra.c"]
    assert list(map(render, differences(old, new))) == changed
    assert not any(unchanged(old, new, parse(path)) for path in [*changed, "spec", "spec.nonsense"])
    assert all(unchanged(old, new, parse(path)) for path in ["metadata", "spec.since", "spec.extra.b", "spec.extra.d"])


@pytest.mark.parametrize(
    ("options", "mentioned"),
    [
        ({}, [(0, "a", None), (1, "b*", None)]),
        ({"unless_contains": "*"}, [(0, "a", None)]),
        ({"when": {"on": True}}, [(1, "b*", None)]),
        ({"item": ("part", "spec.names[]")}, [(0, "a", "p"), (1, "b*", None)]),
    ],
)
def test_a_reference_mentions_only_what_meets_its_conditions(options, mentioned):
    obj = make(Widget, "a", extra=[{"to": "a", "on": 1, "part": "p"}, {"to": "b*", "on": True}, {"to": None}])
    found = Reference("spec.extra[].to", to=Widget, **options).mentions(obj)
    assert [(each.path[2], each.value, each.item) for each in found] == mentioned


def test_uids_and_references_are_indexed():
    assert kind_info(WorkflowRun).indexed_paths == ("metadata.ownerReferences[].uid", "metadata.uid", "spec.workflow")
