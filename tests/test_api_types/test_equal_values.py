"""Rules and indexes compare values, not their spellings."""

import ipaddress
from datetime import datetime, timedelta
from decimal import Decimal

import pydantic
import pytest

import fault
from admission import ControlPlane, pipeline_for, rules
from admission.stores import open_store
from api_types import Quantity, index_terms
from tests.objects import kind, make
from tests.releases import SOURCES
from tests.test_api_types.test_models import model

SPELLINGS = [
    (Quantity, "2Gi", "2048Mi", "2G"),
    (Decimal, "1.5", "1.50", "15"),
    (datetime, "2031-03-04T09:00:00Z", "2031-03-04T11:00:00+02:00", "2031-03-04T11:00:00Z"),
]


@pytest.fixture(params=["memory", "sqlite"])
def url(request, tmp_path):
    return "memory:" if request.param == "memory" else f"sqlite:///{tmp_path}/s.db"


@pytest.mark.parametrize("source", SOURCES, ids=lambda each: each.library)
@pytest.mark.parametrize("path", ["spec.parts[].value", "spec.parts"])
@pytest.mark.parametrize(("annotation", "one", "equal", "other"), SPELLINGS)
def test_an_equal_value_is_no_change_and_is_not_unique(source, path, annotation, one, equal, other, url):
    cls = kind("C", source.record(parts=list[source.record(value=annotation)]), indexes=(path,))
    with open_store(url, [cls]) as store:
        plane = ControlPlane(store, pipeline_for([cls], [rules.Unique(cls, path), rules.Immutable(cls, path)]))
        plane.create(make(cls, "a", parts=[{"value": one}]))
        plane.update(make(cls, "a", parts=[{"value": equal}]))
        with pytest.raises(fault.Invalid, match="immutable"):
            plane.update(make(cls, "a", parts=[{"value": other}]))
        with pytest.raises(fault.Conflict, match="unique"):
            plane.create(make(cls, "b", parts=[{"value": one}]))
        plane.create(make(cls, "b", parts=[{"value": other}]))


def test_a_string_that_looks_like_an_amount_is_only_text():
    cls = kind("C", {"text": str}, indexes=("spec.text",))
    assert index_terms(make(cls, "a", text="2Gi")) == [("spec.text", "2Gi")]


@pytest.mark.parametrize(
    ("annotation", "written", "asked"),
    [
        (Quantity, "2Gi", "2048Mi"),
        (Quantity, "2Gi", Quantity("2048Mi")),
        (ipaddress.IPv4Address, "192.0.2.1", ipaddress.IPv4Address("192.0.2.1")),
        (pydantic.HttpUrl, "https://example.com", pydantic.HttpUrl("https://example.com")),
        (pydantic.SecretStr, "hush", pydantic.SecretStr("hush")),
        (timedelta, "P400D", timedelta(days=400)),
        (bytes, "_-8=", b"\xff\xef"),
    ],
)
def test_referrers_takes_a_value_as_the_field_or_a_document_has_it(annotation, written, asked, url):
    cls = kind("C", model(config={"val_json_bytes": "base64"}, value=annotation), indexes=("spec.value",))

    @rules.validator(cls)
    def is_free(request):
        if any(request.store.referrers(cls, "team", "spec.value", asked)):
            yield fault.Conflict("is in use")

    with open_store(url, [cls]) as store:
        plane = ControlPlane(store, pipeline_for([cls], [is_free]))
        plane.create(make(cls, "a", value=written))
        with pytest.raises(fault.Conflict, match="in use"):
            plane.create(make(cls, "b", value=written))
