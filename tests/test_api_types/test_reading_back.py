"""An object is either refused, or reads back with the values and the types that its caller gave it."""

import collections
import dataclasses
import datetime
import enum
import hashlib
import ipaddress
import math
import pathlib
import random
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

import attrs
import pydantic
import pytest
from pydantic import BaseModel, Field, SecretBytes, SecretStr
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

import fault
from admission import ControlPlane, Request, pipeline_for, rules
from admission.stores import open_store
from api_types import Metadata, Quantity
from api_types._internal import kind_info
from tests.objects import kind, make
from tests.test_api_types.test_models import model


class Allow(BaseModel):
    path: str


class Deny(BaseModel):
    path: str


class Pinned(Allow):
    fingerprint: str


class User(BaseModel):
    password: SecretStr


class Pair(NamedTuple):
    user: User
    n: int


class Entry(TypedDict):
    user: User


class Open(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, SecretStr]


class OpenToUsers(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, User]


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def built(cls, spec):
    return cls(metadata=Metadata(name="a", namespace="team"), spec=spec)


def plane_for(cls, *admissions, url="memory:"):
    return ControlPlane(open_store(url, [cls]), pipeline_for([cls], admissions))


def holding(annotation, value, **config):
    spec = model(config=config, value=(annotation, ...), n=(int, 0))
    return built(kind("C", spec), spec(value=value))


@pytest.mark.parametrize(
    ("annotation", "value", "field", "cause"),
    [
        (Allow | Deny, Deny(path="hush"), "spec.value", "this Deny would be read back as Allow"),
        (list[Allow], [Pinned(path="hush", fingerprint="f")], "spec.value[0]", "this Pinned"),
        (dict[str, Any], {"a": math.inf}, "spec.value.a", "this float would be read back as None"),
        (Any, SecretStr("hush"), "spec.value", "this SecretStr would be read back as str"),
        (Any, (1, 2), "spec.value", "this tuple"),
        (str | datetime.date, datetime.date(2030, 1, 31), "spec.value", "this date"),
        (dict[int | str, str], {1: "hush"}, "spec.value", "this int"),
        (Annotated[str, pydantic.PlainSerializer(lambda text: "***")], "hush", "spec.value", "a serializer"),
        (Annotated[str, pydantic.AfterValidator(digest)], "hush", "spec.value", "in a mutator"),
    ],
)
def test_what_would_not_read_back_is_kept_by_the_constructor_and_refused_by_the_write(annotation, value, field, cause):
    obj = holding(annotation, value)
    assert obj.spec.value == (digest(value) if "mutator" in cause else value)
    (denial,) = pipeline_for([type(obj)]).review(Request.create(obj)).denials
    assert (denial.code, denial.field) == ("not-storable", field)
    assert cause in denial.message and "hush" not in denial.message


def test_a_member_that_flips_is_not_taken_for_no_change():
    allowed = holding(Allow | Deny, Allow(path="/"))
    plane = plane_for(type(allowed))
    stored = plane.create(allowed)
    with pytest.raises(fault.Invalid, match="this Deny"):
        plane.update(attrs.evolve(stored, spec=stored.spec.model_copy(update={"value": Deny(path="/")})))


def test_a_mutators_patch_does_not_hide_a_loss():
    obj = holding(Allow | Deny, Deny(path="/"))
    count = rules.mutator(type(obj), name="count")(lambda request: request.object.patch({"spec": {"n": 1}}))
    with pytest.raises(fault.Invalid, match="this Deny"):
        plane_for(type(obj), count).create(obj)


def test_binary_data_that_is_not_text_names_its_field_and_the_setting():
    with pytest.raises(fault.Invalid, match=r"spec\.value: .*val_json_bytes"):
        holding(SecretBytes, b"\xff")


def test_a_value_that_was_never_validated_takes_its_fields_type():
    spec = model(url=(pydantic.HttpUrl | None, None), key=(SecretStr, "changeme"), ratio=(float, 1))
    cls = kind("C", spec)
    stored = plane_for(cls).create(built(cls, spec().model_copy(update={"url": "https://example.com"})))
    assert (stored.spec.url.host, stored.spec.key) == ("example.com", SecretStr("changeme"))


def attrs_spec(change):
    fields = {"password": attrs.field(type=str, converter=change), "n": attrs.field(type=int, default=0)}
    return attrs.make_class("Spec", fields, frozen=True)


def dataclass_spec(change):
    members = {"__post_init__": lambda self: object.__setattr__(self, "password", change(self.password))}
    return dataclasses.make_dataclass("Spec", [("password", str), ("n", int, 0)], frozen=True, namespace=members)


def model_spec(change):
    return model(password=Annotated[str, pydantic.AfterValidator(change)], n=(int, 0))


@pytest.mark.parametrize("spec_with", [attrs_spec, dataclass_spec, model_spec])
def test_a_kind_that_changes_its_own_output_is_refused_but_what_it_stored_can_be_read_and_deleted(spec_with, tmp_path):
    url, before, after = f"sqlite:///{tmp_path}/s.db", kind("C", spec_with(str.lower)), kind("C", spec_with(digest))
    with open_store(url, [before]) as store:
        obj = make(before, "a", password="X").patch({"metadata": {"finalizers": ["example.com/hold"]}})
        ControlPlane(store, pipeline_for([before])).create(obj)
    with open_store(url, [after]) as store:
        plane = ControlPlane(store, pipeline_for([after]))
        with pytest.raises(fault.Invalid, match="in a mutator"):
            plane.create(make(after, "b", password="x"))
        with pytest.raises(fault.Invalid, match="in a mutator"):
            plane.patch(after, "team", "a", {"spec": {"n": 1}})
        plane.delete(after, "team", "a")
        assert plane.get(after, "team", "a").spec.password == "x"
        plane.patch(after, "team", "a", {"metadata": {"finalizers": None}})
        assert not store.list(after, "team")


def test_a_plain_kind_is_not_decoded_again():
    assert not kind_info(kind("C", {"size": Quantity, "tags": Mapping[str, str]})).may_differ


USER, DSN = {"password": "hush"}, "postgres://ada:hush@db/main"
SHOWN = pydantic.PlainSerializer(lambda secret: secret.get_secret_value(), when_used="json")


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Sequence[User], [USER]),
        (Sequence[SecretStr], ["hush"]),
        (collections.OrderedDict[str, User], {"a": USER}),
        (collections.defaultdict[str, list[User]], {"a": [USER]}),
        (collections.deque[User], [USER]),
        (frozenset[SecretStr], ["hush"]),
        (pydantic.SerializeAsAny[User], USER),
        (pydantic.Secret[Allow], {"path": "hush"}),
        (pydantic.Json[User], '{"password": "hush"}'),
        (Pair, (USER, 1)),
        (Entry, {"user": USER}),
        (int | SecretStr, "hush"),
        (Annotated[SecretStr, SHOWN], "hush"),
        (Open, {"token": "hush"}),
        (OpenToUsers, {"ada": USER}),
        (pydantic.PostgresDsn, DSN),
        (pydantic.PostgresDsn, "postgres://ada@one,bob:hush@two/main"),
        (pydantic.PostgresDsn, "postgres://db/main?password=hush"),
        (list[pydantic.AnyUrl], ["https://example.com", DSN]),
    ],
)
def test_a_secret_is_stored_and_hidden_wherever_it_is(annotation, value):
    obj = holding(annotation, value)
    stored = plane_for(type(obj)).create(obj)
    assert "hush" in str(stored.to_dict(stored=True)) and "hush" not in str(stored.to_dict(secrets=False))
    assert kind_info(type(obj)).has_hidden_fields


def test_a_url_with_no_password_is_shown():
    url = "https://ada@example.com:8443/a:b@c"
    assert holding(pydantic.HttpUrl, url).to_dict(secrets=False)["spec"]["value"] == url


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Allow | Pinned, Pinned(path="/", fingerprint="f")),
        (list[Allow | Pinned], [Allow(path="/"), Pinned(path="/", fingerprint="f")]),
        (SecretBytes, SecretBytes(b"\xff\xef")),
        (pydantic.Secret[bytes], pydantic.Secret[bytes](b"\xff\xef")),
        (SecretStr | int, 3),
    ],
)
def test_an_ordinary_value_reads_back(annotation, value):
    obj = holding(annotation, value, val_json_bytes="base64")
    stored = plane_for(type(obj)).create(obj)
    assert obj.from_dict(stored.to_dict(stored=True), stored=True).spec.value == value
    assert stored.spec.model_dump() == obj.spec.__class__(value=value).model_dump()


Colour = enum.Enum("Colour", {"RED": "red"})
NOON = datetime.datetime(2030, 1, 31, 12, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
LEAVES = [(int, 3), (str, " Ab"), (bool, True), (float, 0.5), (Decimal, Decimal("1.50")), (Colour, Colour.RED)]
LEAVES += [(datetime.datetime, NOON), (Quantity, Quantity("1Gi")), (Literal["red"], "red")]
MODEL_LEAVES = [
    *LEAVES,
    (SecretStr, SecretStr("hush")),
    (SecretBytes, SecretBytes(b"\xff")),
    (bytes, b"ab"),
    (pathlib.Path, pathlib.Path("/a")),
    (ipaddress.IPv4Address, ipaddress.IPv4Address("192.0.2.1")),
    (pydantic.PostgresDsn, pydantic.PostgresDsn(DSN)),
    (frozenset[int], frozenset((2, 10))),
    (Allow, Pinned(path="/", fingerprint="f")),
    (Allow | Pinned, Pinned(path="/", fingerprint="f")),
    (Allow | Deny, Deny(path="/")),
    (Annotated[float, pydantic.PlainSerializer(round)], 0.25),
    (Annotated[int, pydantic.PlainSerializer(str)], 4),
    (Annotated[str, pydantic.AfterValidator(digest)], "a"),
    (Annotated[str, pydantic.AfterValidator(str.upper)], "a"),
]
SETTINGS = {"val_json_bytes": "base64", "alias_generator": to_camel, "populate_by_name": True, "use_enum_values": True}
SETTINGS |= {"str_to_lower": True, "extra": "allow", "ser_json_temporal": "seconds", "frozen": True}


def random_value(rng, depth, in_model):
    """An annotation, and a value of it."""
    if not depth or rng.random() < 0.4:
        return rng.choice(MODEL_LEAVES if in_model else LEAVES)
    if rng.random() < 0.4:
        return random_class(rng, depth - 1)
    inner, value = random_value(rng, depth - 1, in_model)
    options = [(list[inner], [value]), (dict[str, inner], {"k": value}), (tuple[inner, int], (value, 1))]
    if in_model:
        other = rng.choice(MODEL_LEAVES)[0]
        options += [(Sequence[inner], [value]), (collections.OrderedDict[str, inner], {"k": value}), (Any, value)]
        options += [(other | inner, value), (inner | other, value), (collections.deque[inner], [value])]
    return rng.choice([*options, (inner | None, value)])


def random_class(rng, depth):
    sort = rng.choice(["attrs", "dataclass", "model", "model"])
    drawn = {f"field_{n}": random_value(rng, depth, sort == "model") for n in range(rng.randint(1, 2))}
    name, values = f"Class{rng.getrandbits(32)}", {field: value for field, (_, value) in drawn.items()}
    if sort == "model":
        config = {key: each for key, each in SETTINGS.items() if rng.random() < 0.2}
        config |= {"arbitrary_types_allowed": True}
        aliases = {field: rng.choice([{}, {"alias": f"a_{field}"}]) for field in drawn}
        cls = model(name, config, **{field: (drawn[field][0], Field(**aliases[field])) for field in drawn})
        return cls, cls.model_validate(values, by_name=True)
    if sort == "dataclass":
        cls = dataclasses.make_dataclass(name, [(field, drawn[field][0]) for field in drawn], frozen=True)
    else:
        converters = {field: rng.choice([None, str.strip, digest]) for field in drawn if drawn[field][0] is str}
        fields = {field: attrs.field(type=drawn[field][0], converter=converters.get(field)) for field in drawn}
        cls = attrs.make_class(name, fields, frozen=True)
    return cls, cls(**values)


def described(value):
    """Its values and their types, in a form that `==` compares."""
    if isinstance(value, BaseModel):
        return value.__class__, described(dict(value))
    if attrs.has(type(value)) or dataclasses.is_dataclass(value):
        return type(value), [described(getattr(value, name)) for name in type(value).__match_args__]
    if isinstance(value, dict):
        return {key: described(each) for key, each in value.items()}
    for sort in (list, tuple, collections.deque, frozenset):
        if isinstance(value, sort):
            return sort, [*map(described, sorted(value) if sort is frozenset else value)]
    return type(value), value, str(value)


def test_a_random_object_is_refused_or_reads_back_equal(tmp_path):
    outcomes = collections.Counter()
    for seed in range(100):
        spec_class, spec = random_class(random.Random(seed), 3)
        cls, verdicts = kind("C", spec_class), set()
        for url in ("memory:", f"sqlite:///{tmp_path}/{seed}.db"):
            with open_store(url, [cls]) as store:
                try:
                    ControlPlane(store, pipeline_for([cls])).create(built(cls, spec))
                except fault.Invalid as refusal:
                    assert "hush" not in str(refusal), seed
                    verdicts.add("refused")
                    continue
                read = store.get(cls, "team", "a")
                assert described(read.spec) == described(spec), seed
                assert "hush" not in str(read.to_dict(secrets=False)), seed
                verdicts.add("stored")
        assert len(verdicts) == 1, seed
        outcomes.update(verdicts)
    assert outcomes["stored"] > 50 and outcomes["refused"] > 10
