"""Models as teams write them: with validators that change things, and defaults that Pydantic never checks."""

import functools
import math
import threading
import warnings
from decimal import Decimal
from typing import Annotated

import pydantic
import pytest
from pydantic import BaseModel, Field, field_validator, model_validator

import fault
from api_types import Quantity
from tests.objects import kind, make
from tests.test_api_types.test_models import faults, model, reread


class After(BaseModel):
    n: list[int]
    _lock = pydantic.PrivateAttr(default_factory=threading.Lock)
    _count = 0

    @model_validator(mode="after")
    def grow(self):
        self.n.append(2)
        self._count = 7
        return self


class Before(BaseModel):
    n: list[int]

    @model_validator(mode="before")
    @classmethod
    def grow(cls, data):
        data["n"] = [*data["n"], 2]
        return data


class Around(BaseModel):
    n: list[int]

    @model_validator(mode="wrap")
    @classmethod
    def grow(cls, data, handler):
        return handler({"n": [*data["n"], 2]})


class PostInit(BaseModel):
    n: list[int]

    def model_post_init(self, context):
        self.n = [*self.n, 2]


with warnings.catch_warnings(action="ignore"):

    class OldStyle(BaseModel):
        n: list[int]
        grow = pydantic.validator("n")(lambda cls, value: [*value, 2])


FIELD_VALIDATORS = [
    pydantic.AfterValidator(lambda items: items.append(2) or items),
    pydantic.BeforeValidator(lambda items: items.append(2) or items),
    pydantic.PlainValidator(lambda items: [*items, 2]),
    pydantic.WrapValidator(lambda items, handler: handler([*items, 2])),
]


@pytest.mark.parametrize(
    "spec", [After, Before, Around, PostInit, OldStyle, *(model(n=Annotated[list[int], v]) for v in FIELD_VALIDATORS)]
)
def test_no_sort_of_validator_changes_a_stored_value(spec):
    obj = make(kind("C", spec), "a", n=[1])
    assert obj.spec.n == [1, 2]
    assert reread(obj).spec.n == [1, 2]


def test_a_validator_does_not_change_a_stored_map():
    prefixed = pydantic.AfterValidator(lambda tags: {f"x-{key}": value for key, value in tags.items()})
    obj = make(kind("C", model(tags=Annotated[dict[str, int], prefixed])), "a", tags={"a": 1})
    assert reread(obj).spec.tags == {"x-a": 1}


def test_a_stored_model_gets_its_private_attributes():
    assert reread(make(kind("C", After), "a", n=[])).spec._count == 7


def test_a_validator_may_move_an_old_key_of_a_stored_model():
    class Renamed(BaseModel):
        size: int = 0

        @model_validator(mode="before")
        @classmethod
        def rename(cls, data):
            return {"size": data["old"]} if "old" in data else data

    assert reread(make(kind("C", model(old=int)), "a", old=3), kind("C", Renamed)).spec.size == 3


def refuse(value):
    raise ValueError("no longer")


class RefusingPostInit(BaseModel):
    n: int

    def model_post_init(self, context):
        refuse(self)


@pytest.mark.parametrize("tight", [RefusingPostInit, model(n=Annotated[int, pydantic.PlainValidator(refuse)])])
def test_a_stored_object_reads_after_any_sort_of_validator_tightens(tight):
    obj = reread(make(kind("C", model(n=int)), "a", n=1), kind("C", tight))
    assert obj.spec.n == 1
    with pytest.raises(fault.Invalid, match="no longer"):
        obj.validate()


@pytest.mark.parametrize(
    ("field", "stored"),
    [
        ((pydantic.HttpUrl, ""), {}),
        ((int, Field(0, ge=1)), {}),
        ((float, math.inf), {}),
        ((list[int], Field(default_factory=list, min_length=1)), {}),
        ((Decimal, 0), {"value": "0"}),
        ((pydantic.HttpUrl, "https://example.com"), {"value": "https://example.com/"}),
        ((pydantic.SecretStr, "changeme"), {"value": "changeme"}),
    ],
)
def test_a_default_that_pydantic_never_checked_reads_back_the_same(field, stored):
    obj = make(kind("C", model(value=field)), "a")
    assert obj.to_dict()["spec"] == stored
    assert reread(obj).spec == obj.spec
    reread(obj).patch({"spec": {}}).validate()


def test_a_default_that_its_field_refuses_cannot_be_written_out():
    assert faults(kind("C", model(n=(int, Field(0, ge=1)))), n=0) == [("spec.n", "out-of-range")]


def test_bytes_read_back_whatever_the_model_dumps_them_as():
    obj = make(kind("C", model(config={"ser_json_bytes": "base64"}, data=bytes)), "a", data="ab")
    assert reread(obj).spec.data == b"ab"


class Login(BaseModel):
    port: int = Field(1, ge=1)
    password: pydantic.SecretStr
    again: str

    @field_validator("again")
    @classmethod
    def matches(cls, again, info):
        if info.data["port"] and again != (password := info.data["password"].get_secret_value()):
            raise ValueError(f"must be {password}")
        return again


@pytest.mark.parametrize(("port", "code"), [(0, "out-of-range"), ("x", "wrong-type")])
def test_a_validator_that_needs_a_refused_field_is_no_crash(port, code):
    assert faults(kind("C", Login), port=port, password="a", again="a") == [("spec.port", code)]


@pytest.mark.parametrize(
    ("spec", "given"),
    [
        (Login, {"password": "swordfish", "again": "x"}),
        (model(a=Annotated[str, pydantic.AfterValidator(lambda text: int(text[4:]))]), {"a": "ada:swordfish"}),
    ],
)
def test_an_error_quotes_no_other_secret_and_no_part_of_its_input(spec, given):
    with pytest.raises(fault.Invalid, match="…") as refusal:
        make(kind("C", spec), "a", **given).validate()
    assert "swordfish" not in str(refusal.value)


def test_a_cached_property_carries_no_change_to_the_next_reader():
    class Cached(BaseModel):
        @functools.cached_property
        def hosts(self):
            return ["a"]

    spec = make(kind("C", Cached), "a").spec
    spec.hosts.append("b")
    assert spec.hosts == ["a"]


def test_a_quantity_can_be_a_bound_and_a_default():
    spec = model(size=(Quantity, Field(Quantity("1Mi"), le=Quantity("1Gi"))))
    assert spec.model_json_schema()["properties"]["size"]["default"] == "1Mi"
    make(kind("C", spec), "a", size="1024Mi").validate()
    assert faults(kind("C", spec), size="1025Mi") == [("spec.size", "out-of-range")]
