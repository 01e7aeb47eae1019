"""A user's kind with every supported type, and short ways to see what is wrong with a document."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Literal, NewType

import attrs

from api_types import AtMostOne, Distinct, DnsLabel, Json, Length, Pattern, Range, Resource, secret
from api_types._json._paths import parse
from fault import Fault
from tests.objects import make

Port = NewType("Port", int)


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Tier(enum.StrEnum):
    FREE = "free"
    PAID = "paid"


@attrs.frozen
class Not:
    op: Literal["not"]
    operand: Not | Match


@attrs.frozen
class Match:
    text: Annotated[str, Length(max=3)]
    op: Literal["is", "has"] = "is"


@attrs.frozen
class Node:
    name: DnsLabel
    children: list[Node] = attrs.field(factory=list)


@attrs.frozen
class Login:
    user: str
    password: Annotated[str, Pattern("[a-z]*")] = attrs.field(default="", repr=secret)


@attrs.frozen(kw_only=True)
class WidgetSpec:
    constraints = (AtMostOne("tree", "filter"),)

    text: str = "plain"
    max_count: Annotated[int, Range(1, 9)] = 1
    ratio: Annotated[float, Range(0, 1)] | None = None
    enabled: bool = True
    retries: int | None = 3
    port: Port | None = None
    colour: Colour = Colour.RED
    tier: Tier | None = None
    level: Literal[0, 1] | None = None
    since: datetime | None = None
    names: Annotated[Sequence[str], Distinct(), Length(max=2)] = ()
    gaps: tuple[Annotated[int, Range(min=0)] | None, ...] = ()
    pair: tuple[DnsLabel, int] | None = None
    limits: dict[DnsLabel, list[int]] = attrs.field(factory=dict)
    logins: Mapping[Colour, Login] = attrs.field(factory=dict)
    history: Mapping[datetime, bool] = attrs.field(factory=dict)
    size: Annotated[float, Range(min=0)] | DnsLabel = 1
    tree: Node | None = None
    filter: Not | Match | None = None
    extra: Json = None


@attrs.frozen(kw_only=True)
class Widget(Resource):
    api_version = "example.com/v1"
    spec: WidgetSpec


def kind_of(spec, name="Thing", **members):
    """A kind with this type of spec."""
    members = {"api_version": "example.com/v1", "__annotations__": {"spec": spec}} | members
    return attrs.frozen(kw_only=True)(type(name, (Resource,), members))


def kind_with(annotation, *default):
    """A kind whose spec has the one field `value`."""
    members = {"__annotations__": {"value": annotation}} | dict(zip(["value"], default, strict=False))
    return kind_of(attrs.frozen(type("ThingSpec", (), members)))


def faults(action):
    """The field and code of each fault that `action` raises."""
    try:
        action()
    except Fault as fault:
        return [(leaf.field, leaf.code) for leaf in fault.leaves()]
    return []


def problems(kind, name="a", /, **parts):
    return faults(lambda: make(kind, name, **parts).validate())


def nested(path, value):
    """The mappings and lists that hold `value` at a path such as `links[0].timeout`."""
    for key in reversed(parse(path)):
        value = [value] if key == 0 else {key: value}
    return value
