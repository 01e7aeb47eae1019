"""A mutation touches only what changed, in the document as it was sent."""

import uuid
from typing import Annotated

import attrs
import jsonpatch
import pydantic
import pytest
from hypothesis import given, strategies as st

from admission import rules
from admission.kubernetes import Cluster
from admission.kubernetes._webhook._patch import patch_for
from api_types import Resource, Version
from api_types._internal import same_json
from tests.objects import kind
from tests.test_webhook import plugin
from tests.test_webhook.plugin import Broker, Queue
from tests.test_webhook.simulation import Simulation, document


def patching(cls, patch):
    return Simulation([cls], [rules.mutator(cls, name="patch")(lambda request: request.object.patch(patch))])


def test_a_label_is_one_operation_and_no_default_is_written():
    patch, _ = Simulation().mutate(document(Queue, "a", metadata={"managedFields": [{}]}, broker="b", colour="red"))
    assert patch == [{"op": "add", "path": "/metadata/labels", "value": {"owner": "ann"}}]


def test_no_change_is_no_patch():
    assert patching(Broker, {"spec": {"capacity": 100}}).mutate(document(Broker, "a"))[0] == []


def test_a_value_that_is_set_to_its_default_is_written():
    _, patched = patching(Broker, {"spec": {"capacity": 100}}).mutate(document(Broker, "a", capacity=5))
    assert patched["spec"] == {"capacity": 100}


def test_a_document_without_a_spec_gets_one():
    (sent := document(Broker, "a")).pop("spec")
    assert patching(Broker, {"spec": {"capacity": 5}}).mutate(sent)[1]["spec"]["capacity"] == 5


@pytest.mark.parametrize(
    ("listeners", "expected"),
    [
        ([{"name": "b"}], [{"name": "b", "tls": 2}]),
        ([{"name": "b", "port": 1}, {"name": "a"}], [{"name": "b", "tls": 2, "port": 1}, {"name": "a", "tls": 1}]),
        ([{"name": "c", "port": 1}, {"name": "b"}], [{"name": "c", "port": 1}, {"name": "b", "tls": 2}]),
    ],
)
def test_a_field_that_the_class_lacks_stays_with_its_item(listeners, expected):
    sent = document(Broker, "a", listeners=[{"name": "a", "tls": 1}, {"name": "b", "tls": 2}])
    assert patching(Broker, {"spec": {"listeners": listeners}}).mutate(sent)[1]["spec"]["listeners"] == expected


def test_a_generated_name_is_left_to_the_server_unless_a_mutator_uses_it():
    cluster, metadata = Simulation(), {"name": None, "generateName": "job-"}
    assert cluster.mutate(document(Queue, None, metadata=metadata, broker="b"))[1]["metadata"]["name"] is None
    named = cluster.mutate(document(Queue, None, metadata=metadata, broker="b", role="named"))[1]["metadata"]
    assert named["name"].startswith("job-")
    assert named["labels"]["queue"] == named["name"]


def test_an_older_version_is_patched_and_refused_in_its_own_spelling():
    @attrs.frozen(kw_only=True)
    class Pool(Resource):
        api_version = plugin.API_VERSION
        versions = (Version("webhook.example.com/v1beta1", renamed={"spec.limit": "spec.capacity"}),)
        spec: plugin.BrokerSpec

    sent = document(Pool, "a", limit=1) | {"apiVersion": "webhook.example.com/v1beta1"}
    assert patching(Pool, {"spec": {"capacity": 5}}).mutate(sent)[1]["spec"] == {"limit": 5}
    (cluster := Simulation([Pool], [rules.Immutable(Pool, "spec.capacity")])).store(sent)
    assert cluster.put(sent | {"spec": {"limit": 2}}).message.startswith("spec.limit: is immutable")


def test_what_a_pydantic_validator_changes_is_stored():
    class HostSpec(pydantic.BaseModel):
        host: Annotated[str, pydantic.AfterValidator(str.lower)]
        port: int = pydantic.Field(80, le=65535)

    @attrs.frozen(kw_only=True)
    class Host(Resource):
        api_version = plugin.API_VERSION
        spec: HostSpec

    cluster = Simulation([Host], [])
    assert cluster.mutate(document(Host, "a", host="WWW", other=1))[1]["spec"] == {"host": "www", "other": 1}
    assert cluster.put(document(Host, "a", host="www", port=70_000)).code == 422


def test_one_of_kubernetes_own_kinds_is_patched_anywhere():
    kind = Cluster([]).kind("v1", "ConfigMap")
    sent = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "a", "creationTimestamp": None},
        "data": {"a": "1"},
    }
    patch, _ = patching(kind, {"data": {"a/b": "2"}}).mutate(sent)
    assert patch == [{"op": "add", "path": "/data/a~1b", "value": "2"}]


def test_an_immutable_field_may_gain_its_default_as_in_a_control_plane():
    filled = [rules.Defaults(Queue, {"spec": {"address": "x"}}), rules.Immutable(Queue, "spec.address")]
    (cluster := Simulation([Broker, Queue], filled)).store(document(Broker, "b"), document(Queue, "a", broker="b"))
    old, new = cluster.proposal(document(Queue, "a", broker="b"))
    assert cluster.ask(old, cluster.mutate(new, old)[1]).code == 200


keys = st.sampled_from(["name", "a", "0", "~/", "-", ""])
values = st.recursive(
    st.sampled_from([None, True, False, 0, 1, "a", "b"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=3),
)


@given(st.dictionaries(keys, values), st.dictionaries(keys, values))
def test_a_patch_leads_to_the_mutated_document(before, after):
    assert same_json(jsonpatch.apply_patch(before, patch_for(before, before, after)), after)


def test_a_generated_default_is_written_once():
    part = attrs.make_class("Part", {"serial": attrs.field(type=uuid.UUID, factory=uuid.uuid4)}, frozen=True)
    volume = kind("Volume", {"parts": tuple[part, ...], "size": (int, 1)})
    cluster, serial = Simulation([volume], []), str(uuid.uuid4())
    patch, patched = cluster.mutate(document(volume, "a", parts=[{"serial": serial}, {}]))
    assert [(each["op"], each["path"]) for each in patch] == [("add", "/spec/parts/1/serial")]
    assert cluster.mutate(patched)[0] == []


def test_a_validator_that_changes_its_own_output_is_refused_but_leaves_a_stored_spec_alone():
    prefixed = Annotated[str, pydantic.AfterValidator(lambda name: f"x-{name}")]
    user = kind("User", pydantic.create_model("Spec", login=prefixed))
    cluster, stored = Simulation([user], []), document(user, "a", login="x-ada")
    assert "in a mutator" in cluster.put(stored).message
    assert cluster.mutate(document(user, "a", metadata={"labels": {"a": "b"}}, login="x-ada"), old=stored)[0] == []
