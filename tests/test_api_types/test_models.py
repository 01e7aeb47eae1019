"""Pydantic models and dataclasses as field types."""

import collections
import copy
import dataclasses
import datetime
import enum
import ipaddress
import pickle
import random
import threading
import warnings
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, TypeVar

import annotated_types
import attrs
import jsonschema
import pydantic
import pytest
from pydantic import BaseModel, Field
from pydantic.alias_generators import to_camel

import fault
from admission import ControlPlane, Request, Rollout, pipeline_for, rules
from admission.stores import open_store
from api_types import DnsLabel, Metadata, Quantity, Range, Reference, index_terms, json_schema, secret
from tests.objects import document, kind, make


def model(name="Spec", /, config=None, **fields):
    return pydantic.create_model(name, __config__=config, **fields)


def faults(cls, **spec):
    with pytest.raises(fault.Fault) as refusal:
        make(cls, "a", **spec).validate()
    return [(each.field, each.code) for each in refusal.value.leaves()]


def reread(obj, cls=None):
    return (cls or type(obj)).from_dict(obj.to_dict(), stored=True)


@attrs.frozen
class Limits:
    max_size: Annotated[int, Range(1, 5)] = 1
    token: str = attrs.field(default="", repr=secret)


@dataclasses.dataclass(frozen=True)
class Window:
    first_day: datetime.date
    days: list[int] = dataclasses.field(default_factory=list)
    key: str | None = dataclasses.field(default=None, repr=False, metadata={"secret": True})


class S3(BaseModel):
    type: Literal["s3"]
    s3: int = Field(ge=0)


class Disk(BaseModel):
    type: Literal["disk"]
    path: str
    password: pydantic.SecretStr | None = None


class Spec(BaseModel, arbitrary_types_allowed=True, validate_assignment=True):
    name: DnsLabel = "a"
    nodes: int = Field(1, ge=1, le=9)
    zones: set[str] = set()
    targets: list[Annotated[S3 | Disk, Field(discriminator="type")]] = []
    either: int | S3 | None = None
    limits: Limits | None = None
    window: Window | None = None
    size: Quantity | None = None
    keys: dict[str, pydantic.SecretBytes] = {}
    queue: collections.deque[int] = collections.deque()
    child: "Spec | None" = None

    @pydantic.model_validator(mode="after")
    def check(self):
        if self.name == "crash":
            raise KeyError("swordfish")
        if self.name.startswith("bad"):
            raise ValueError(f"{self.name.upper()} will not do")
        return self


Cluster = kind("Cluster", Spec, indexes=("spec.targets[].path", "spec.zones[]", "spec.limits.maxSize"))
FULL = {
    "zones": ["b", "a"],
    "targets": [{"type": "s3", "s3": 1}, {"type": "disk", "path": "/x", "password": "swordfish"}],
    "limits": {"maxSize": 2, "token": "swordfish"},
    "window": {"firstDay": "2030-01-31", "days": [1], "key": "swordfish"},
    "size": "1024Mi",
    "keys": {"k": "swordfish"},
    "queue": [1],
    "child": {"keys": {"k": "swordfish"}},
}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"nodes": 0, "name": "A"}, [("spec.name", "wrong-format"), ("spec.nodes", "out-of-range")]),
        ({"nodes": "x", "node": 1}, [("spec.node", "unknown-field"), ("spec.nodes", "wrong-type")]),
        ({"targets": [{"type": "s3", "s3": -1}]}, [("spec.targets[0].s3", "out-of-range")]),
        ({"targets": [{"type": "disk"}]}, [("spec.targets[0].path", "required")]),
        ({"targets": [{"type": "tape"}]}, [("spec.targets[0]", "not-an-option")]),
        ({"either": {"type": "s3", "s3": -1}}, [("spec.either.s3", "out-of-range")]),
        ({"limits": {"maxSize": 9}}, [("spec.limits.maxSize", "out-of-range")]),
        ({"window": {"first_day": "2030-01-31"}}, [("spec.window.first_day", "unknown-field")]),
        ({"child": {"child": {"x": 1}}}, [("spec.child.child.x", "unknown-field")]),
        ({"size": "1GB"}, [("spec.size", "invalid")]),
        ({"size": float("nan")}, [("spec.size", "out-of-range")]),
        ({"name": "\ud800"}, [("spec.name", "wrong-format")]),
        ({"name": "bad", "nodes": 0}, [("spec", "invalid"), ("spec.nodes", "out-of-range")]),
        ({"name": "crash"}, [("spec", "admission-crashed")]),
    ],
)
def test_every_error_has_its_path(spec, expected):
    assert sorted(faults(Cluster, **spec)) == expected


@pytest.mark.parametrize(
    "spec", [{"name": "bad-swordfish"}, {"targets": [{"type": "swordfish"}]}, {"nodes": "swordfish"}, {"name": "crash"}]
)
def test_no_error_quotes_its_input(spec):
    with pytest.raises(fault.Fault) as refusal:
        make(Cluster, "a", **spec).validate()
    assert "swordfish" not in str(refusal.value).lower()


def test_a_validators_own_words_are_kept():
    with pytest.raises(fault.Invalid, match="… will not do"):
        make(Cluster, "a", name="bad").validate()


def test_secrets_are_stored_and_never_shown():
    obj = make(Cluster, "a", **FULL)
    assert str(reread(obj).to_dict()).count("swordfish") == 5
    assert "swordfish" not in str(obj.to_dict(secrets=False)) + repr(obj.spec)
    assert obj.to_dict(secrets=False)["spec"]["targets"][1] == {"type": "disk", "path": "/x"}


def test_a_change_to_a_secret_names_no_key_of_it():
    rotate = rules.mutator(Cluster, name="m")(lambda r: r.object.patch({"spec": {"keys": {"new": "x"}, "nodes": 2}}))
    review = pipeline_for([Cluster], [rotate]).review(Request.create(make(Cluster, "a", **FULL)))
    assert review.steps[0].changes == ("spec.nodes", "spec.keys")


@pytest.mark.parametrize(
    "change",
    [
        lambda spec: setattr(spec, "nodes", 2),
        lambda spec: delattr(spec, "nodes"),
        lambda spec: spec.zones.add("c"),
        lambda spec: spec.queue.append(2),
        lambda spec: spec.targets.pop(),
        lambda spec: setattr(spec.targets[0], "s3", 2),
        lambda spec: spec.child.keys.clear(),
        lambda spec: spec.window.days.append(2),
    ],
)
def test_nothing_inside_a_model_can_be_changed(change):
    with pytest.raises(TypeError, match="immutable"):
        change(make(Cluster, "a", **FULL).spec)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, Spec.model_copy])
def test_a_copy_is_an_ordinary_model(duplicate):
    obj = make(Cluster, "a", **FULL)
    spec = duplicate(obj.spec)
    assert type(spec) is Spec and spec == obj.spec
    spec.nodes = 3
    spec.zones.add("c")
    changed = attrs.evolve(obj, spec=spec)
    spec.zones.add("later")
    assert changed.to_dict()["spec"]["zones"] == ["a", "b", "c"] and obj.spec.nodes == 1


def test_a_model_still_dumps_and_pickles():
    spec = make(Cluster, "a", zones=["a"], targets=FULL["targets"], either={"type": "s3", "s3": 1}).spec
    with warnings.catch_warnings(action="error"):
        assert spec.model_dump(mode="json")["either"] == {"type": "s3", "s3": 1}
    assert pickle.loads(pickle.dumps(spec)) == spec


def test_paths_go_by_the_document():
    terms = set(index_terms(make(Cluster, "a", **FULL)))
    assert terms == {("spec.targets[].path", "/x"), ("spec.limits.maxSize", "2")} | {("spec.zones[]", z) for z in "ab"}
    with pytest.raises(ValueError, match='did you mean "nodes"'):
        rules.Immutable(Cluster, "spec.node")


def test_the_schema_agrees_with_the_model():
    validator = jsonschema.Draft202012Validator(json_schema(Cluster))
    assert validator.is_valid(document(Cluster, "a", **FULL))
    for spec in ({"nodes": 0}, {"x": 1}, {"child": {"child": {"x": 1}}}, {"limits": {"maxSize": 9}}, {"name": "A"}):
        assert not validator.is_valid(document(Cluster, "a", **spec)), spec


def test_a_tighter_model_reads_reports_and_ratchets(tmp_path):
    class Tight(BaseModel):
        nodes: int = Field(le=3)
        tag: Annotated[str, pydantic.AfterValidator(str.upper), Field(max_length=2)] = ""
        note: str = ""

    url, loose, tight = f"sqlite:///{tmp_path}/s.db", kind("C", model(nodes=int, tag=str)), kind("C", Tight)
    with open_store(url, [loose]) as store:
        ControlPlane(store, pipeline_for([loose])).create(make(loose, "a", nodes=9, tag="abc"))
    with open_store(url, [tight]) as store:
        plane = ControlPlane(store, pipeline_for([tight]))
        assert plane.get(tight, "team", "a").spec.tag == "abc"
        assert [each.field for each in next(plane.audit([tight])).denials] == ["spec.nodes", "spec.tag"]
        plane = ControlPlane(store, pipeline_for([tight], rollouts={"validate": Rollout(ratchet=True)}))
        assert plane.patch(tight, "team", "a", {"spec": {"note": "x", "tag": "a"}}).spec.tag == "A"
        with pytest.raises(fault.Invalid):
            plane.patch(tight, "team", "a", {"spec": {"nodes": 8}})


def test_reading_does_not_apply_a_validator_again():
    cls = kind("C", model(name=Annotated[str, pydantic.AfterValidator(lambda name: f"team-{name}")]))
    assert reread(make(cls, "a", name="x")).spec.name == "team-x"


def test_extras_are_kept_only_where_the_model_allows_them():
    cls = kind("C", model(config={"extra": "allow"}, inner=(model("Inner") | None, None)), indexes=("spec.any.deep",))
    assert reread(make(cls, "a", any={"deep": 1})).to_dict()["spec"] == {"any": {"deep": 1}}
    assert faults(cls, inner={"x": 1}) == [("spec.inner.x", "unknown-field")]


def test_a_model_with_its_own_init_still_refuses_unknown_fields():
    class Own(BaseModel):
        a: int

        def __init__(self, **data):
            super().__init__(**{"a": 7} | data)

    assert reread(make(kind("C", Own), "a")).spec.a == 7
    assert ("spec.b", "unknown-field") in faults(kind("C", Own), a=1, b=1)


@pytest.mark.parametrize(
    "field",
    [
        threading.Event,
        list[threading.Event] | None,
        type[int],
        (str, Field(exclude=True)),
        (str, Field(validation_alias=pydantic.AliasPath("a", 0))),
    ],
)
def test_a_model_that_cannot_be_stored_fails_at_start_up(field):
    inner = model("Inner", {"arbitrary_types_allowed": True}, odd=field)
    with pytest.raises(TypeError, match=r"Inner\.odd"):
        pipeline_for([kind("C", model(inner=list[inner]))])


def test_models_nest_in_attrs_classes():
    secrets = pydantic.RootModel[list[pydantic.SecretStr]]
    fields = {"target": S3 | Disk, "default": (S3, S3(type="s3", s3=4)), "keys": (secrets | None, None)}
    cls = kind("C", fields, references=(Reference("spec.target.path", to="C"),))
    obj = make(cls, "a", target={"type": "disk", "path": "b"}, keys=["swordfish"])
    assert isinstance(obj.spec.target, Disk) and reread(obj) == obj and index_terms(obj) == [("spec.target.path", "b")]
    assert obj.to_dict(secrets=False)["spec"].keys() == {"target", "default"}
    assert faults(cls, target={"type": "s3", "s3": -1}) == [("spec.target.s3", "out-of-range")]
    with pytest.raises(TypeError):
        obj.spec.default.s3 = 1


def test_a_dataclass_must_be_frozen():
    with pytest.raises(TypeError, match="frozen=True"):
        pipeline_for([kind("C", dataclasses.make_dataclass("Loose", [("a", int)]))])


@pytest.mark.parametrize(
    ("annotation", "good", "bad"),
    [
        (pydantic.PositiveInt, 1, 0),
        (pydantic.conint(multiple_of=3, le=6), 6, 4),
        (Annotated[float, annotated_types.MultipleOf(0.1)], 0.3, 0.35),
        (Annotated[str | None, Field(pattern="^a", description="text")], "ab", "ba"),
        (pydantic.constr(min_length=2), "ab", "a"),
        (Annotated[list[int], annotated_types.Len(1, 2)], [1], []),
        (annotated_types.LowerCase[str], "a", "A"),
        (Annotated[Decimal, Field(decimal_places=1)], "1.5", "1.55"),
        (Annotated[datetime.timedelta, annotated_types.Le(datetime.timedelta(hours=1))], "60m", "61m"),
        (Annotated[Quantity, Range(max=Quantity("1Gi"))], "1024Mi", "1025Mi"),
        (pydantic.UUID4, "0f8fad5b-d9cb-469f-a165-70867728950e", "0f8fad5b-d9cb-169f-a165-70867728950e"),
    ],
)
def test_foreign_constraints_hold_on_an_attrs_field(annotation, good, bad):
    pipeline_for([cls := kind("C", {"value": annotation})])
    make(cls, "a", value=good).validate()
    assert [field for field, _ in faults(cls, value=bad)] == ["spec.value"]


@pytest.mark.parametrize(
    "marker",
    [pydantic.AfterValidator(str), Field(alias="x"), pydantic.StringConstraints(to_lower=True), DnsLabel, secret],
)
def test_a_marker_that_cannot_hold_on_an_attrs_field_fails_at_start_up(marker):
    with pytest.raises(TypeError, match="nothing enforces"):
        pipeline_for([kind("C", {"value": Annotated[str, marker]})])


T = TypeVar("T")
Colour = enum.Enum("Colour", {"RED": "red"})


class Box(BaseModel, Generic[T]):
    item: T


LEAVES = [
    (int, 3),
    (str, "é"),
    (float, 0.5),
    (bool, False),
    (bytes, "ab"),
    (Any, {"a": [None]}),
    (Decimal, "1.50"),
    (Colour, "red"),
    (Quantity, "500m"),
    (pydantic.SecretStr, "hush"),
    (pydantic.HttpUrl, "https://example.com/"),
    (pydantic.Json[list[int]], "[1]"),
    (pydantic.Base64Str, "YWI="),
    (ipaddress.IPv4Network, "10.0.0.0/8"),
    (datetime.datetime, "2030-01-31T09:00:00Z"),
    (datetime.timedelta, "PT1H"),
    (frozenset[int], [2, 10]),
    (Literal[1, "a"], 1),
]


def random_type(rng, depth):
    """An annotation, and a document of it."""
    if not depth or rng.random() < 0.3:
        return rng.choice(LEAVES)
    inner, value = random_type(rng, depth - 1)
    nested, given = random_model(rng, depth - 1)
    other = model("Other", only=Literal["other"])
    return rng.choice(
        [
            (list[inner], [value, value]),
            (tuple[inner, int], [value, 1]),
            (dict[str, inner], {"k": value}),
            (Box[inner], {"item": value}),
            (pydantic.RootModel[inner], value),
            (nested | None, rng.choice([given, None])),
            (other | nested, rng.choice([given, {"only": "other"}])),
        ]
    )


def random_model(rng, depth):
    fields, given, camel = {}, {}, rng.random() < 0.3
    for number in range(rng.randint(1, 3)):
        (annotation, value), name = random_type(rng, depth), f"field_{number}"
        key = to_camel(name) if camel else name
        options = rng.choice([{}, {"alias": "a"}, {"validation_alias": "b"}, {"serialization_alias": "c"}])
        options = {option: f"{alias}{number}" for option, alias in options.items()}
        default = rng.choice([..., None, pydantic.TypeAdapter(annotation).validate_python(value)])
        fields[name] = (annotation, Field(default, **options))
        if default is ... or rng.random() < 0.5:
            given[options.get("alias") or options.get("validation_alias") or key] = value
    config = {"alias_generator": to_camel if camel else None, "populate_by_name": rng.random() < 0.3}
    return model(f"Model{rng.getrandbits(32)}", config, **fields), given


@pytest.mark.parametrize("seed", range(60))
def test_a_generated_model_round_trips(seed):
    spec, given = random_model(random.Random(seed), 3)
    obj, expected = make(cls := kind("C", spec), "a", **given), spec.model_validate(given)
    obj.validate()
    for again in (obj, reread(obj), cls.from_dict(obj.to_dict()), cls(metadata=Metadata(name="a"), spec=expected)):
        assert again.spec == expected
        assert again.to_dict()["spec"] == obj.to_dict()["spec"]
    assert "hush" not in str(obj.to_dict(secrets=False))
    jsonschema.Draft202012Validator.check_schema(json_schema(cls))


def test_repr_hides_a_url_only_if_it_holds_a_password():
    class Mirrors(pydantic.BaseModel):
        site: pydantic.HttpUrl
        database: pydantic.PostgresDsn
        others: dict[str, list[pydantic.HttpUrl]]

    others = {"eu": ["https://a.test", "https://ann:swordfish@b.test"]}
    spec = make(
        kind("Mirror", Mirrors), "a", site="https://site.test", database="postgres://ann:swordfish@db/x", others=others
    ).spec
    assert "swordfish" not in f"{spec} {spec!r}"
    assert "site.test" in repr(spec)


def test_a_dumped_model_does_not_replace_its_secret_with_the_mask():
    class Login(BaseModel):
        key: pydantic.SecretStr
        note: str = ""

    account = kind("Account", Login)
    plane = ControlPlane(open_store("memory:", [account]), pipeline_for([account]))
    stored = plane.create(make(account, "a", key="swordfish", note="*" * 10))
    with pytest.raises(fault.Invalid, match=r"^spec\.key: cannot be stored: it is the mask"):
        plane.patch(account, "team", "a", {"spec": stored.spec.model_dump(mode="json")})
    assert plane.get(account, "team", "a").spec.key.get_secret_value() == "swordfish"
