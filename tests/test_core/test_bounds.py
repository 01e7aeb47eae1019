"""What one write may cost, however many mistakes it holds."""

import logging
from typing import Annotated

import pydantic
import pytest

import fault
from admission import ControlPlane, DecisionLog, Request, pipeline_for, rules
from admission.stores import open_store
from api_types import Distinct, Range
from tests.objects import kind, make

LIMIT = 3 << 20
Blob = kind("Blob", {"text": (str, "")}, status_type=str)
MANY = 20_000


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ({"value": list[list[str]]}, [[1] * 10] * MANY),
        ({"value": dict[str, str]}, dict.fromkeys(map(str, range(MANY)), 1)),
        ({"value": list[Annotated[int, Range(2)]]}, [1] * MANY),
        ({"value": Annotated[list[int], Distinct()]}, [1] * MANY),
        (pydantic.create_model("Spec", value=list[str]), [1] * MANY),
    ],
)
def test_only_the_first_faults_are_built(spec, value):
    with pytest.raises(fault.Invalid) as refusal:
        make(kind("C", spec), "a", value=value).validate()
    assert len(leaves := refusal.value.leaves()) == 1001
    assert leaves[-1].code == "too-many-errors"


def test_an_endless_rule_gives_a_short_line_in_the_log(caplog):
    endless = rules.validator(Blob, name="endless")(lambda _: iter(lambda: fault.Invalid("no", field="k" * 9999), None))
    with caplog.at_level(logging.INFO):
        review = pipeline_for([Blob], [endless], observers=[DecisionLog()]).review(Request.create(make(Blob, "a")))
    assert len(review.denials) == 1001
    assert len(caplog.text) < 20_000 and '"faultsOmitted": 981' in caplog.text


def test_the_servers_fields_and_the_status_count_towards_the_size():
    plane = ControlPlane(open_store("memory:", [Blob]), pipeline_for([Blob]))
    with pytest.raises(fault.PayloadTooLarge):
        plane.create(make(Blob, "a", text="x" * (LIMIT - 200)))
    stored = plane.create(make(Blob, "a", text="x" * (LIMIT - 400)))
    assert Blob.from_dict(stored.to_dict()) == stored
    with pytest.raises(fault.PayloadTooLarge):
        plane.update_status(make(Blob, "a", status="x" * 1000))
