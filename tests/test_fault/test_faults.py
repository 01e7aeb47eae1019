import copy
import json
import pickle

import pytest

import fault
from fault import Conflict, Fault, Forbidden, Invalid


@pytest.mark.parametrize(
    ("cls", "status", "reason", "code"),
    [
        (fault.BadRequest, 400, "BadRequest", "bad-request"),
        (fault.Unauthorized, 401, "Unauthorized", "unauthorized"),
        (fault.Forbidden, 403, "Forbidden", "forbidden"),
        (fault.NotFound, 404, "NotFound", "not-found"),
        (fault.Conflict, 409, "Conflict", "conflict"),
        (fault.PayloadTooLarge, 413, "RequestEntityTooLarge", "payload-too-large"),
        (fault.Invalid, 422, "Invalid", "invalid"),
        (fault.Internal, 500, "InternalError", "internal"),
        (fault.Unavailable, 503, "ServiceUnavailable", "unavailable"),
    ],
)
def test_each_class_has_its_status_reason_and_code(cls, status, reason, code):
    problem, kubernetes = cls("no").to_problem(), cls("no").to_status()
    assert (problem["status"], problem["code"]) == (status, code)
    assert (kubernetes["code"], kubernetes["reason"]) == (status, reason)


def test_problem_details_give_the_place_and_list_even_a_lone_fault():
    place = {"code": "taken", "field": "spec.host", "admission": "hosts", "resource": "Site a/b"}
    assert Conflict("is taken", **place).to_problem() == {
        "type": "about:blank",
        "title": "Conflict",
        "status": 409,
        "detail": "Site a/b: spec.host: is taken",
        **place,
        "errors": [{"detail": "is taken", **place}],
    }


def test_a_status_lists_every_cause():
    assert Fault.combine([Invalid("too big", field="spec.size"), Forbidden("over quota")]).to_status() == {
        "apiVersion": "v1",
        "kind": "Status",
        "metadata": {},
        "status": "Failure",
        "message": "spec.size: too big; over quota",
        "reason": "Invalid",
        "code": 422,
        "details": {
            "causes": [
                {"reason": "invalid", "message": "too big", "field": "spec.size"},
                {"reason": "forbidden", "message": "over quota"},
            ]
        },
    }


def test_one_fault_combines_to_itself():
    lone = Invalid("no")
    assert Fault.combine(iter([lone])) is lone


def test_combining_flattens_takes_the_first_class_and_changes_no_part():
    first, second, third = Forbidden("a"), Invalid("b"), Conflict("c")
    combined = Fault.combine([Fault.combine([first, second]), third])
    assert type(combined) is Forbidden
    assert combined.causes == (first, second, third)
    assert (str(combined), first.causes) == ("a; b; c", ())


def test_a_replaced_fault_keeps_its_class_and_cause_whatever_its_constructor():
    class OverQuota(Forbidden):
        def __init__(self, used, limit):
            super().__init__(f"{used} of {limit}")

    original = OverQuota(4, 3)
    original.__cause__ = cause = OSError()
    changed = original.replace(message="full", field="spec")
    assert (type(changed), changed.__cause__, changed.args, str(changed)) == (OverQuota, cause, ("full",), "spec: full")
    assert str(original) == "4 of 3"


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_fault_survives_copying_and_pickling(clone):
    original = Fault.combine([Invalid("a", code="x", field="f", admission="n", resource="r"), Conflict("b")])
    assert [type(each) for each in clone(original).causes] == [Invalid, Conflict]
    assert json.dumps(clone(original).to_problem()) == json.dumps(original.to_problem())
