"""Kinds with what is hard to say in a CRD."""

import dataclasses
import enum
import random
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

import attrs
from annotated_types import Gt, Lt, MultipleOf
from pydantic import BaseModel, Field, SecretStr, create_model

from api_types import AtLeastOne, Distinct, DnsLabel, ExactlyOne, Json, Length, Pattern, Quantity, Range, Version
from tests.objects import kind

VERSION = "export.example.com/v1"


@dataclasses.dataclass(frozen=True)
class Port:
    name: DnsLabel
    number: Annotated[int, Gt(0), Lt(9), MultipleOf(2)] = 2


@dataclasses.dataclass(frozen=True)
class Source:
    constraints = (ExactlyOne("url", "path"), AtLeastOne("tag", "digest"))

    url: str | None = None
    path: str | None = None
    tag: str | None = None
    digest: str | None = None


@dataclasses.dataclass(frozen=True)
class Disk:
    kind: Literal["disk"]
    size: Annotated[int, Range(1, 5)]
    mode: Literal["a", "b"] = "a"


@dataclasses.dataclass(frozen=True)
class Share:
    size: Annotated[int, Range(3, 9)] = 3
    mode: Literal["b", "true"] | None = "b"
    kind: Literal["nfs", "smb"] = "nfs"


@dataclasses.dataclass(frozen=True)
class ServiceSpec:
    """A CRD can say all of this."""

    ports: Annotated[tuple[Port, ...], Distinct(by="name")] = ()
    peers: Annotated[tuple[Port, ...], Distinct()] = ()
    grid: Annotated[tuple[tuple[bool, ...], ...], Distinct()] = ()
    source: Source | None = None
    volume: Disk | Share | None = None
    mode: Literal["on", "n", "1e3"] | None = "n"
    y: Annotated[str, Pattern(r"(?i:\w+)")] = "é"
    target: Annotated[int, Range(1, 3)] | Literal["a", "a.b"] = 1
    labels: Mapping[DnsLabel, Annotated[str, Length(max=3)]] = dataclasses.field(default_factory=dict)
    switches: Mapping[Literal["a", "b"], bool] = dataclasses.field(default_factory=dict)
    day: date | None = None
    token: UUID | None = None
    extra: Json = None


@dataclasses.dataclass(frozen=True)
class ServiceStatus:
    ready: Annotated[int, Range(0, 3)] = 0


Service = kind(
    "Service",
    ServiceSpec,
    VERSION,
    ServiceStatus,
    columns={"Mode": "spec.mode", "Port": "spec.ports[0].number", "Tier": 'metadata.labels["example.com/tier"]'},
    versions=(
        Version("export.example.com/v1beta1"),
        Version("export.example.com/v1alpha1", renamed={"spec.state": "spec.mode"}),
    ),
)


class Level(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Cat(BaseModel, strict=True):
    kind: Literal["cat"]
    lives: int = Field(default=9, ge=1, le=9)


class Dog(BaseModel, strict=True):
    kind: Literal["dog"]
    name: str = Field(pattern=r"^\w+$")


class Folder(BaseModel, strict=True):
    name: DnsLabel
    folders: list["Folder"] = []


class ShelterSpec(BaseModel, strict=True):
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = Field(default=[], max_length=2)
    level: Level = Level.LOW
    floor: Level | None = None
    share: float = Field(default=0.5, gt=0, le=1)
    room_count: int | None = Field(default=2, ge=0, alias="rooms")
    prices: dict[DnsLabel, Annotated[int, Field(le=5)]] = {}
    password: SecretStr = SecretStr("swordfish")
    root: Folder | None = None
    port: Port | None = None


Shelter = kind("Shelter", ShelterSpec, VERSION, namespaced=False)


@attrs.frozen
class Amounts:
    memory: Quantity = Quantity("1Gi")
    price: Decimal | None = None
    wait: timedelta = timedelta(seconds=90)
    many: Source | tuple[Source, ...] | bool | None = None


Bill = kind("Bill", Amounts, "export.k8s.io/v1")


def random_kind(seed):
    """Types nested at random: in attrs classes for an even seed, and in Pydantic models for an odd one."""
    chance, in_model = random.Random(seed), seed % 2
    texts = [str, DnsLabel, Literal["a", "b"], Annotated[str, Length(1, 3)]]
    numbers = [int, float, Literal[2, 3], Annotated[int, Range(1, 3)], Annotated[float, Gt(0)]]

    def record(depth, **tag):
        fields = {key: member(depth - 1) for key in chance.sample("abc", chance.randint(1, 3))} | tag
        if in_model:
            return create_model(f"Model{chance.getrandbits(32)}", __config__={"strict": True}, **fields)
        made = {
            key: attrs.field(type=each, default=attrs.NOTHING if default is ... else default)
            for key, (each, default) in fields.items()
        }
        return attrs.make_class("Record", made, frozen=True, kw_only=True)

    def member(depth):
        each = annotation(depth)
        return chance.choice([(each, ...), (each | None, ...), (each | None, None), (int | None, 3), (each, ...)])

    def annotation(depth):
        inner = lambda: annotation(depth - 1)  # noqa: E731
        plain = [lambda: chance.choice(texts), lambda: chance.choice(numbers), lambda: bool]
        nested = [
            lambda: record(depth),
            lambda: record(depth, tag=(Literal["x"], ...)) | record(depth, tag=(Literal["y"], ...)),
            lambda: list[inner()],
            lambda: Annotated[list[inner()], Distinct(), Length(max=2)],
            lambda: list[inner() | None],
            lambda: tuple[inner(), inner()],
            lambda: dict[chance.choice(texts), inner()],
            lambda: dict[str, Json],
            lambda: chance.choice(texts) | chance.choice([*numbers, record(depth), list[inner()], dict[str, inner()]]),
        ]
        return chance.choice(plain + nested * (depth > 0))()

    return kind(f"Random{seed}", record(4), VERSION)
