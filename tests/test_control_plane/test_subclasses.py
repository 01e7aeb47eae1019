"""A host's subclasses, which may give their own meaning to names that the library has taken up since."""

import attrs
import pytest

import fault
from admission import ControlPlane, Pipeline, Request, files, rules
from admission.stores import open_store
from api_types import Metadata, Resource
from tests.objects import ListOnly, document, kind, make
from tests.releases import refused

Disk = kind("Disk", {"size": (int, 0), "tier": (str | None, None)})


@pytest.mark.parametrize("name", ["stages", "observers", "plan", "lock_scope"])
def test_a_pipeline_may_have_attributes_of_its_own(name, tmp_path):
    class Own(Pipeline):
        pass

    called, heard = [], []
    setattr(pipeline := Own([rules.Quota(Disk, 1)], observers=[heard.append]), name, [called.append])
    plane = ControlPlane(store := open_store("memory:", [Disk]), pipeline)
    plane.create(make(Disk, "a"))
    with refused("quota-exceeded"):
        pipeline.admit(Request.create(make(Disk, "b"), store=store))
    assert [each.allowed for each in heard] == [True, False]
    assert pipeline.handles(Disk.gvk, "create")
    (path := tmp_path / "a.yaml").write_text(str(document(Disk, "a")))
    assert not files.load([path], [Disk], pipeline, against=[path]).findings
    assert not called


@pytest.mark.parametrize("name", ["batch", "admissions"])
def test_a_request_may_have_attributes_of_its_own(name):
    class Own(Request):
        pass

    def codes(operation, obj, old):
        object.__setattr__(request := Own(operation, Disk.gvk, obj, old, store=ListOnly(make(Disk, "a"))), name, 7)
        return [each.code for each in pipeline.review(request).denials]

    pipeline = Pipeline([rules.Quota(Disk, 1), rules.Unique(Disk, "spec.size"), rules.Immutable(Disk, "spec.tier")])
    assert codes("create", make(Disk, "b"), None) == ["quota-exceeded", "not-unique"]
    assert codes("update", make(Disk, "a", tier="gold"), make(Disk, "a")) == ["immutable"]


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
