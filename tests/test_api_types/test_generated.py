"""The generated code and the partial patch give what the plain paths give."""

import random
from collections import Counter

import pytest

from api_types import json_schema
from api_types._codec import Mismatch, check_for, decoder_for, encode, path_finder, quick_decoder_for
from api_types._internal import field_paths, find, kind_info, parse
from api_types._model._patching import _patch_parts, _patch_whole
from api_types._shape import Record, bare, fields_of
from api_types.gateway import KINDS as GATEWAY_KINDS
from api_types.v1alpha1 import KINDS
from fault import Fault
from tests.documents import documents
from tests.test_api_types.kinds import Widget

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
def test_decoding(kind):
    info, fits = kind_info(kind), Counter()
    for source in documents(json_schema(kind), 200):
        completed, _ = info.complete(source)
        plain = outcome(decoder_for(info.envelope, True), completed, failing=Mismatch)
        quick = outcome(quick_decoder_for(info.envelope, True), completed)
        assert quick == plain, source
        assert plain is None or repr((quick.metadata, quick.spec)) == repr((plain.metadata, plain.spec))
        fits[plain is not None] += 1
    assert fits[True] and fits[False]


@every_kind
def test_encoding_and_checking(kind):
    def compare(value, shape):
        fields = {key: getattr(value, each.name) for key, each in fields_of(type(value)).items()}
        shown = {key: encode(held) for key, held in fields.items() if held != shape.fields[key].omitted}
        assert encode(value) == shown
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
def test_finding(kind):
    paths = [parse(each) for each in (*field_paths(kind)[:150], "metadata.ownerReferences[].uid", "metadata.labels[]")]
    finders = {path: path_finder(kind_info(kind).record, path) for path in paths}
    for obj in objects(kind, 80):
        for path, finder in finders.items():
            assert finder(obj) == find(obj, path)
            assert finder(document := obj.to_dict()) == find(document, path)


@every_kind
def test_patching(kind):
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
