"""What cattrs makes of each class, and the patch of single parts."""

import random
import subprocess
import sys
from collections import Counter
from typing import Generic, TypeVar

import attrs
import pytest

from api_types import Metadata, Resource, Version, json_schema
from api_types._codec import check_for, encode
from api_types._internal import keep_unknown, kind_info, parse, respelled, with_metadata
from api_types._model._patching import _patch_parts, _patch_whole
from api_types._shape import Record, bare, fields_of
from api_types.gateway import KINDS as GATEWAY_KINDS
from api_types.v1alpha1 import KINDS
from fault import Fault, Invalid
from tests.documents import documents
from tests.objects import document, kind as new_kind, make
from tests.test_api_types.kinds import Node, Widget, faults, kind_of, kind_with

every_kind = pytest.mark.parametrize("kind", [*KINDS, *GATEWAY_KINDS, Widget])


def outcome(call, *arguments, failing=Exception):
    try:
        return call(*arguments)
    except failing:
        return None


def objects(kind, count=150):
    found = [
        each
        for source in documents(json_schema(kind), count)
        if (each := outcome(kind.from_dict, source, failing=Fault))
    ]
    assert len(found) > 10
    return found


@every_kind
def test_each_field_is_encoded_in_order_and_checked(kind):
    def compare(value, shape):
        fields = {key: getattr(value, each.name) for key, each in fields_of(type(value)).items()}
        shown = {key: encode(held) for key, held in fields.items() if held != shape.fields[key].omitted}
        assert [*encode(value).items()] == [*shown.items()]
        expected = {
            key
            for key, held in fields.items()
            if held is not None and (check := check_for(shape.fields[key].shape)) and check(held)
        }
        blamed = {parse(each.field)[0] for each in check_for(shape)(value) if each.field}
        assert blamed >= expected
        assert blamed == expected or shape.constraints or hasattr(value, "check")
        for key, held in fields.items():
            if held is not None and type(inner := bare(shape.fields[key].shape)) is Record:
                compare(held, inner)

    for obj in objects(kind):
        compare(obj, kind_info(kind).record)


@every_kind
def test_a_patch_of_parts_gives_what_a_patch_of_the_whole_gives(kind):
    dice, quick = random.Random(0), Counter()

    def part_of(value):
        if not isinstance(value, dict):
            return None if dice.random() < 0.15 else value
        return {key: part_of(each) for key, each in value.items() if dice.random() < 0.5}

    for obj, source in zip(objects(kind), [*documents(json_schema(kind), 400)][::-1], strict=False):
        for part in ("metadata", "spec", "status"):
            patch = {part: part_of(source.get(part))}
            if (result := _patch_parts(obj, patch)) is not None:
                assert result == _patch_whole(obj, patch), patch
            quick[result is not None] += 1
    assert quick[True] > 5


def test_cattrs_converts_a_kind_and_pydantic_stays_unloaded():
    program = """
import sys
from api_types.v1alpha1 import Function
files = set()
sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
Function.from_dict({"apiVersion": Function.api_version, "kind": "Function", "metadata": {"name": "a"}}).to_dict()
sys.setprofile(None)
print(*sorted({name.split()[2] for name in files if name.startswith("<cattrs generated")}), "pydantic" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "structure unstructure False\n"


@pytest.mark.parametrize("name", ["converter", "cl", "attrs", "self", "o", "res", "errors", "instance", "_private"])
def test_a_field_may_have_a_name_that_cattrs_uses(name):
    spec = attrs.make_class("Spec", {name: attrs.field(type=int, alias="own")}, frozen=True)
    key, own = name.strip("_"), kind_of(spec)
    assert make(own, "a", **{key: 1}).to_dict()["spec"] == {key: 1}
    assert faults(lambda: make(own, "a", **{key: "1"})) == [(f"spec.{key}", "wrong-type")]


@pytest.mark.parametrize("default", [attrs.NOTHING, None])
@pytest.mark.parametrize("key", ["it's", 'a "b"', "back\\slash", "new\nline"])
def test_a_key_may_hold_any_character(key, default):
    own = kind_with(int | None, attrs.field(default=default, metadata={"key": key}))
    assert make(own, "a", **{key: 1}).to_dict()["spec"] == {key: 1}


def test_a_generic_class_with_any_name_converts():
    class Box(Generic[TypeVar("T")]):
        size: int

    Box.__name__ = Box.__qualname__ = "Box[a-b]"
    assert make(kind_of(attrs.frozen(Box)), "a", size=1).to_dict()["spec"] == {"size": 1}


def test_a_document_has_its_fields_in_the_order_of_the_class():
    own = new_kind("Own", {"a": (str | None, None), "b": int, "c": (bool, False), "d": (int, 1)})
    obj = make(own, "a", d=2, c=True, b=1, a="a")
    assert [*obj.to_dict()["spec"]] == [*obj.to_dict(stored=True)["spec"]] == ["a", "b", "c", "d"]


def test_problems_come_in_the_order_of_the_document_and_missing_fields_last():
    own = new_kind("Own", {"first": int, "second": int, "third": int})
    found = faults(lambda: make(own, "a", third="3", zzz=0, second="2"))
    assert found == [
        ("spec.third", "wrong-type"),
        ("spec.zzz", "unknown-field"),
        ("spec.second", "wrong-type"),
        ("spec.first", "required"),
    ]


def test_a_copy_keeps_a_kinds_own_class_of_metadata():
    @attrs.frozen(kw_only=True)
    class Wider(Metadata):
        cost_centre: str | None = None

    @attrs.frozen(kw_only=True)
    class Own(Resource):
        api_version = "example.com/v1"
        metadata: Wider

    copy = with_metadata(make(Own, "a", metadata={"costCentre": "7"}), uid="u")
    assert copy.metadata == Wider(name="a", namespace="team", cost_centre="7", uid="u")
    assert copy.patch({"metadata": {"labels": {"a": "b"}}}).metadata.cost_centre == "7"


def test_an_object_is_never_tested_for_truth():
    def refuse(self):
        raise AssertionError

    own = kind_of(Node, __bool__=refuse, versions=(Version("example.com/v0", renamed={"spec.title": "spec.name"}),))
    old = own.from_dict(document(own, "a") | {"spec": {"name": "n", "newer": 1}}, stored=True)
    new = old.patch({"metadata": {"labels": {"a": "b"}}})
    assert keep_unknown(old, make(own, "a", name="m")).to_dict(stored=True)["spec"]["newer"] == 1
    assert new.metadata.labels == {"a": "b"}
    sent = own.from_dict(document(own, "a", title="n") | {"apiVersion": "example.com/v0"})
    assert [each.field for each in respelled(sent, (Invalid("no", field="spec.name"),))] == ["spec.title"]
