import uuid
from datetime import date

import attrs
from pydantic import BaseModel, Field

from api_types import Resource
from api_types._internal import field_paths, kind_info


class Part(BaseModel):
    serial: uuid.UUID = Field(default_factory=uuid.uuid4)
    tags: list[str] = Field(default_factory=lambda: ["new"])


@attrs.frozen(kw_only=True)
class VolumeSpec:
    parts: tuple[Part, ...] = attrs.Factory(tuple)
    made_on: date = attrs.Factory(date.today)
    size: int = 1


@attrs.frozen(kw_only=True)
class Volume(Resource):
    api_version = "example.com/v1"
    spec: VolumeSpec


def test_only_factories_that_give_different_values_are_generated():
    assert kind_info(Volume).generated_paths == ("spec.parts[].serial", "spec.madeOn")
    assert {*kind_info(Volume).generated_paths} < {*field_paths(Volume)}
