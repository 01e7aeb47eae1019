"""The text of an error in a rule is withheld wherever the rule could have read a secret."""

import traceback

import attrs
import pytest

import fault
from admission import ControlPlane, Pipeline, Request, rules
from admission.stores import open_store
from admission.testing import assert_failed, stored
from api_types import secret
from tests.objects import kind, make

Pin = kind("Pin", attrs.make_class("Spec", {"value": attrs.field(type=str, repr=secret)}, frozen=True))
Door = kind("Door")
SECRET = "swordfish"
PIN, DOOR = make(Pin, "front", value=SECRET), make(Door, "a")


def crashes(value):
    int(value)


def crashes_in_a_handler(value):
    try:
        int(value)
    except ValueError:
        raise KeyError("other")  # noqa: B904


def denies_from_the_error(value):
    try:
        int(value)
    except ValueError as error:
        raise fault.Invalid("is no number") from error


def rule(body, read):
    @rules.validator(Door)
    def check(request):
        body(read(request))
        yield from ()

    return check


def from_the_store(request):
    return request.store.after.get(Pin, "team", "front").spec.value


def in_a_pipeline(body):
    Pipeline([rule(body, from_the_store)]).admit(Request.create(DOOR, store=stored(PIN)))


def in_a_batch(body):
    pipeline = Pipeline([rule(body, lambda request: SECRET)])
    raise pipeline.review_all([Request.create(DOOR), Request.create(PIN)], stored())[0].denials[0]


def remembered_from_an_earlier_write(body):
    ControlPlane(open_store("memory:", [Pin, Door]), Pipeline([rule(body, lambda request: SECRET)])).create(DOOR)


@pytest.mark.parametrize("body", [crashes, crashes_in_a_handler, denies_from_the_error])
@pytest.mark.parametrize("write", [in_a_pipeline, in_a_batch, remembered_from_an_earlier_write])
def test_neither_the_log_nor_any_chained_error_has_the_text(write, body, caplog):
    with pytest.raises(fault.Fault) as caught:
        write(body)
    printed, chain = "".join(traceback.format_exception(caught.value)), [caught.value]
    for error in chain:
        chain += [each for each in (error.__cause__, error.__context__) if each is not None]
    assert SECRET not in printed + caplog.text + repr(chain)
    assert f"in {body.__name__}" in printed


def test_the_helpers_for_unit_tests_show_the_text():
    failure = assert_failed(rule(crashes, from_the_store), Request.create(DOOR, store=stored(PIN)))
    assert isinstance(failure.__cause__, ValueError)
    assert SECRET in str(failure.__cause__)
