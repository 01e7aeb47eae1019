"""Kinds that override what `Resource` gives them."""

import attrs

import fault
from admission import Pipeline, Request, rules
from api_types import Metadata, Resource
from tests.objects import kind, make
from tests.releases import refused

Disk = kind("Disk", {"size": (int, 0), "tier": (str | None, None)})


def test_a_patch_goes_through_a_kinds_own_from_dict():
    def from_dict(cls, document, *, stored=False):
        spec = {"tier": document["spec"]["tier"].lower()}
        return Resource.from_dict.__func__(cls, document | {"spec": spec}, stored=stored)

    own = kind("Disk", {"tier": str}, from_dict=classmethod(from_dict))
    assert make(own, "a", tier="tin").patch({"spec": {"tier": "GOLD"}}).spec.tier == "gold"


def test_a_stored_object_with_no_spec_and_generation_0_meets_every_rule():
    @attrs.frozen(kw_only=True)
    class Flag(Resource):
        api_version = "example.com/v1"
        spec: dict[str, str] | None = None

    @rules.validator(Flag, operations=["delete"])
    def never(request):
        yield fault.Forbidden("never")

    with refused("forbidden"):
        Pipeline([never]).admit(Request.delete(Flag(metadata=Metadata(name="a", generation=0))))
