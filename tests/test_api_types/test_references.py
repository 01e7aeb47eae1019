"""Which values are references, and which declarations of one are refused."""

import enum
from datetime import date, timedelta
from typing import Annotated, Literal
from uuid import UUID

import attrs
import pydantic
import pytest

from admission import ControlPlane, pipeline_for
from admission.stores import open_store
from api_types import Json, Pattern, Reference, index_terms
from api_types._internal import Kinds, all_terms
from tests.objects import kind, make
from tests.test_api_types.kinds import Colour, Node, Tier, faults

UID = "0b0e6ab5-6f1c-4b57-9a43-0c2f6d1e7a11"
Zone = kind("Zone", {"tables": (tuple[Node, ...], ())})


@pytest.mark.parametrize(
    ("annotation", "value"),
    [(UUID, UID), (Colour, "red"), (Tier, "free"), (date, "2030-01-31"), (int | str, 7), (Json, 7)],
)
def test_a_reference_is_enforced_whatever_the_type_of_its_field(annotation, value, database_url):
    cert = kind("Cert", {"zone": annotation}, references=(Reference("spec.zone", to=Zone),))
    with open_store(database_url, [Zone, cert]) as store:
        plane = ControlPlane(store, pipeline_for([Zone, cert]))
        assert faults(lambda: plane.create(make(cert, "a", zone=value))) == [("spec.zone", "reference-not-found")]
        plane.create(make(Zone, str(value)))
        plane.create(make(cert, "a", zone=value))
        assert [code for _, code in faults(lambda: plane.delete(Zone, "team", str(value)))] == ["still-referenced"]


def test_an_object_in_a_union_with_a_name_references_nothing():
    cert = kind("Cert", {"zone": str | Node}, references=(reference := Reference("spec.zone", to=Zone),))
    assert reference.mentions(make(cert, "a", zone={"name": "inline"})) == []
    assert [each.value for each in reference.mentions(make(cert, "a", zone="main"))] == ["main"]


def test_all_terms_adds_the_items_to_the_index_terms():
    reference = Reference("spec.zone", to=Zone, item=("table", "spec.tables[].name"))
    obj = make(kind("Cert", {"zone": Colour, "table": str}, references=(reference,)), "a", zone="red", table="t")
    assert index_terms(obj) == [("spec.zone", "red")]
    assert all_terms(obj) == [("spec.zone", "red"), ("spec.zone\0table", "red\0t")]


def record(annotation, wanted, as_model=False):
    fields = {"type": annotation, "value": str}
    spec = pydantic.create_model("RecordSpec", **fields) if as_model else fields
    return kind("Record", spec, references=(Reference("spec.value", to="Record", when={"type": wanted}),))


@pytest.mark.parametrize("as_model", [False, True])
@pytest.mark.parametrize(
    ("annotation", "wanted", "matching", "other"),
    [
        (Literal["A", "CNAME"], "CNAME", "CNAME", "A"),
        (Literal["A", "CNAME", "MX"], ["CNAME", "MX"], "MX", "A"),
        (Colour, Colour.RED, "red", "blue"),
        (Colour | None, ["red", None], None, "blue"),
        (list[str], ["a", "b"], ["a", "b"], ["a"]),
        (bool, True, True, False),
        (int | str, 1, 1, "1"),
        (UUID, UUID(UID), UID, str(UUID(int=0))),
    ],
)
def test_a_field_is_a_reference_only_when_its_sibling_has_the_value(annotation, wanted, matching, other, as_model):
    own = record(annotation, wanted, as_model)
    (reference,) = {*own.references}
    assert [each.value for each in reference.mentions(make(own, "a", type=matching, value="b"))] == ["b"]
    assert reference.mentions(make(own, "a", type=other, value="b")) == []


class Size(enum.IntEnum):
    SMALL = 1


@pytest.mark.parametrize("as_model", [False, True])
@pytest.mark.parametrize(
    ("annotation", "wanted", "message"),
    [
        (Literal["A", "CNAME"], "cname", '"cname"; use one of "A", "CNAME"'),
        (Literal["A", "CNAME"], ["CNAME", "MX"], '"MX"; use one of'),
        (Literal["A", "CNAME"], [], r"\[\]; use one of"),
        (Colour | None, "RED", '"RED"; use one of "red", "blue"'),
        (Size, 2, "2; use one of 1"),
        (bool, "true", '"true"'),
        (int | str, True, "true"),
        (str, {"a"}, ".*or a list of them"),
    ],
)
def test_a_when_that_cannot_be_true_is_refused(annotation, wanted, message, as_model):
    with pytest.raises(ValueError, match=f"Record spec.value has a when that cannot be true: type is never {message}"):
        Kinds([record(annotation, wanted, as_model)])


@pytest.mark.parametrize(
    ("annotation", "wanted"), [(str, None), (timedelta, "1h"), (Annotated[str, Pattern("[A-Z]+")], "cname")]
)
def test_a_when_must_be_valid_and_spelt_as_the_object_spells_it(annotation, wanted):
    with pytest.raises(ValueError, match="a when that cannot be true"):
        Kinds([record(annotation, wanted)])


def test_a_when_must_be_possible_in_the_class_that_has_the_reference():
    @attrs.frozen
    class Alias:
        type: Literal["alias"]
        target: str

    @attrs.frozen
    class Address:
        type: Literal["address"]

    def declared(tag):
        reference = Reference("spec.data.target", to="Record", when={"type": tag})
        return kind("Record", {"data": Alias | Address}, references=(reference,))

    Kinds([declared("alias")])
    with pytest.raises(ValueError, match='type is never "address"; use one of "alias"'):
        Kinds([declared("address")])


def test_a_reference_in_a_status_needs_a_status():
    references = (Reference("status.name", to=Zone),)
    Kinds([kind("Cert", status_type=Node, references=references)])
    with pytest.raises(ValueError, match=r"Cert status\.name needs a status"):
        Kinds([kind("Cert", references=references)])


def test_an_item_must_lead_to_names_in_the_target():
    reference = Reference("spec.zone", to=Zone, item=("table", "spec.tables[]"))
    cert = kind("Cert", {"zone": str, "table": str}, references=(reference,))
    with pytest.raises(ValueError, match=r"Cert spec\.zone needs as its item the path of each name"):
        pipeline_for([Zone, cert])
