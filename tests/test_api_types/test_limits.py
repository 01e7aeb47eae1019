import copy
import pickle

import pytest

from api_types import Metadata
from api_types._json._limits import MAX_BYTES, MAX_DEPTH, json_size
from tests.objects import document, make
from tests.test_api_types.kinds import Widget, WidgetSpec, faults, problems

TOO_DEEP, TOO_LARGE = [(None, "too-deep")], [(None, "payload-too-large")]


@pytest.mark.parametrize("character", ["a", "é", "\x01"])
def test_the_size_limit_is_exact_in_bytes_of_json(character):
    count, rest = divmod(MAX_BYTES - json_size(document(Widget, "a", text="")), json_size(character) - 2)
    text = character * count + "a" * rest
    assert (problems(Widget, text=text), problems(Widget, text=text + "a")) == ([], TOO_LARGE)


@pytest.mark.parametrize(
    ("key", "wrap"),
    [("extra", lambda v: [v]), ("extra", lambda v: {"a": v}), ("filter", lambda v: {"op": "not", "operand": v})],
)
def test_everything_works_at_the_deepest_nesting_and_one_more_is_refused(key, wrap):
    value = {"op": "is", "text": "a"}
    for _ in range(MAX_DEPTH - 3):
        value = wrap(value)
    obj = make(Widget, "a", **{key: value})
    obj.validate()
    assert obj.patch({}) == pickle.loads(pickle.dumps(obj)) == copy.deepcopy(obj)
    assert problems(Widget, **{key: wrap(value)}) == TOO_DEEP


def test_a_list_that_is_repeated_is_measured_as_if_expanded():
    value = ["a"]
    for _ in range(60):
        value = [value] * 9
    assert problems(Widget, extra=value) == TOO_LARGE


def test_a_list_that_holds_itself_is_refused_at_every_door():
    loop = []
    loop.append(loop)
    assert problems(Widget, extra=loop) == TOO_DEEP
    assert faults(lambda: make(Widget, "a").patch({"spec": {"extra": loop}})) == TOO_DEEP
    assert faults(lambda: Widget(metadata=Metadata(name="a"), spec=WidgetSpec(extra=loop))) == TOO_DEEP


def test_a_stored_document_reads_whatever_its_size():
    assert len(Widget.from_dict(document(Widget, "a", text="a" * MAX_BYTES), stored=True).spec.text) == MAX_BYTES
