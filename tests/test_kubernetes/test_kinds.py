"""A CRD's kind in stores, under Python rules and behind the server."""

import copy

import jsonschema
import pytest
import yaml

from admission import ControlPlane, pipeline_for, rules
from admission.kubernetes import Cluster
from admission.stores import open_store
from api_types import Metadata, Reference, json_schema
from fault import Conflict, Forbidden, Invalid
from tests.test_kubernetes.crds import (
    ANYTHING,
    INT_OR_STRING,
    INTEGER,
    STRING,
    crd,
    crd_of,
    list_of,
    map_of,
    record,
    ruled,
    version,
    widget,
)
from tests.test_server.process import JSON_PATCH, MERGE, serving, summary, version_of, watching

SPEC = {
    "size": ruled(INTEGER | {"default": 1}, "self >= oldSelf"),
    "memory": INT_OR_STRING,
    "tier": STRING,
    "podCIDR": STRING,
    "parentRefs": list_of(record(name=STRING, values=list_of(STRING))),
    "limits": map_of(record(most=INTEGER)),
    "extra": {"type": "object"} | ANYTHING,
}
CONDITIONS = list_of(record(type=STRING, status=STRING))
STATUS = record(phase=STRING | {"default": "New"}, conditions=CONDITIONS) | {"default": {}}
COLUMNS = [
    {"name": "Size", "type": "integer", "jsonPath": ".spec.size"},
    {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'},
    {"name": "Tier", "type": "string", "jsonPath": ".spec.tier", "priority": 1},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
]
DEFINITION = crd_of(
    version(
        "v1",
        record(spec=record(**SPEC), status=STATUS, data=map_of(STRING)),
        subresources={"status": {}},
        additionalPrinterColumns=COLUMNS,
    ),
    version(
        "v2",
        record(spec=record(size=INTEGER | {"maximum": 5}, newer=STRING), status=STATUS),
        subresources={"status": {}},
    ),
)
CLUSTER = Cluster([DEFINITION], references={"Widget": [Reference("spec.parentRefs[].name", to="Widget", acyclic=True)]})
Widget = CLUSTER.kind("example.com/v1", "Widget")


def make(name="a", data=None, **spec):
    return Widget.from_dict(widget(spec, name, data=data))


@pytest.fixture(params=["memory:", "sqlite"])
def store(request, tmp_path):
    with open_store(request.param.replace("sqlite", f"sqlite:///{tmp_path}/state.db"), CLUSTER.kinds) as opened:
        yield opened


def plane_with(store, *admissions):
    return ControlPlane(store, pipeline_for(CLUSTER.kinds, admissions))


def test_attributes_read_the_fields():
    obj = make(
        data={"k": "v"},
        podCIDR="::/0",
        parentRefs=[{"values": ["x"]}],
        limits={"cpu": {"most": 2}},
        extra={"someKey": {"a-b": 1}},
    )
    assert obj.spec.size == 1
    assert obj.spec.pod_cidr == obj.spec.podCIDR == obj.spec["podCIDR"] == "::/0"
    assert obj.spec.parent_refs[0].values == ("x",)
    assert {key: each.most for key, each in obj.spec.limits.items()} == {"cpu": 2}
    assert dict(obj.spec.extra.some_key.items()) == {"a-b": 1}
    assert obj.data == {"k": "v"}
    assert [obj.spec.tier, obj.spec.newer, obj.spec.extra.anything, obj.status] == [None] * 4
    with pytest.raises(AttributeError, match='did you mean "tier"'):
        obj.spec.teir  # noqa: B018


def test_an_object_is_an_immutable_value():
    obj = make(data={"k": "v"}, limits={"cpu": {}})
    assert obj == copy.deepcopy(obj) == make(data={"k": "v"}, limits={"cpu": {}})
    assert obj not in (None, make(data={"k": "w"}, limits={"cpu": {}}))
    assert Widget(metadata=Metadata(name="a"), spec={}) == make()
    for change in (lambda: setattr(obj.spec, "size", 2), lambda: obj.data.clear(), lambda: obj.spec.limits.clear()):
        with pytest.raises(TypeError, match="immutable"):
            change()


def test_all_versions_are_one_class():
    assert CLUSTER.kind("example.com/v2", "Widget") is Widget
    with pytest.raises(Invalid, match='did you mean "Widget"'):
        CLUSTER.kind("example.com/v1", "Widgte")


def test_a_store_keeps_every_field_and_the_pipeline_enforces_the_schema(store):
    plane = plane_with(store)
    created = plane.create(make(size=2, data={"k": "v"}))
    assert plane.get(Widget, "default", "a") == created
    assert plane.patch(Widget, "default", "a", {"metadata": {"labels": {"a": "b"}}}).data == {"k": "v"}
    assert plane.patch(Widget, "default", "a", {"data": {"k": "w"}}).data == {"k": "w"}
    with pytest.raises(Invalid, match="self >= oldSelf"):
        plane.patch(Widget, "default", "a", {"spec": {"size": 1}})
    with pytest.raises(Invalid, match="must be a string"):
        plane.patch_status(Widget, "default", "a", {"status": {"phase": 1}})


def test_the_default_status_shows_until_one_is_written(store):
    plane = plane_with(store)
    assert plane.create(make()).to_dict()["status"] == {"phase": "New"}
    plane.patch_status(Widget, "default", "a", {"status": {"phase": "Up"}})
    assert plane.update(make(size=2)).status.phase == "Up"


def test_a_write_in_another_version_meets_that_versions_schema(store):
    plane = plane_with(store, rules.Defaults(Widget, {"metadata": {"labels": {"a": "b"}}}))
    with pytest.raises(Invalid, match="at most 5"):
        plane.create(Widget.from_dict(widget({"size": 6}, api_version="example.com/v2")))
    plane.create(Widget.from_dict(widget({"newer": "x"}, api_version="example.com/v2")))
    assert plane.get(Widget, "default", "a").to_dict(api_version="example.com/v1")["spec"] == {"size": 1}


def test_references_hold(store):
    plane = plane_with(store)
    with pytest.raises(Invalid, match='there is no Widget "b"'):
        plane.create(make(parentRefs=[{"name": "b"}]))
    plane.apply([make(parentRefs=[{"name": "b"}]), make("b")])
    with pytest.raises(Invalid, match="cycle"):
        plane.update(make("b", parentRefs=[{"name": "a"}]))
    with pytest.raises(Conflict, match="Widget"):
        plane.delete(Widget, "default", "b")


def test_a_reference_may_lead_to_one_of_kubernetes_own_kinds():
    cluster = Cluster([DEFINITION], references={"Widget": [Reference("spec.tier", to="ConfigMap")]})
    plane = ControlPlane(open_store("memory:", cluster.kinds), pipeline_for(cluster.kinds))
    dependent = cluster.kind("example.com/v1", "Widget").from_dict(widget({"tier": "gold"}))
    with pytest.raises(Invalid, match="there is no ConfigMap"):
        plane.create(dependent)
    gold = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "gold"}}
    assert len(plane.apply([dependent, cluster.kind("v1", "ConfigMap").from_dict(gold)])) == 2


@pytest.mark.parametrize(
    ("references", "says"),
    [
        ({"Widgte": []}, 'did you mean "Widget"'),
        ({"Widget": [Reference("spec.teir", to="Widget")]}, 'did you mean "tier"'),
        ({"Widget": [Reference("spec.tier", to="Nothing")]}, "unknown kind"),
    ],
)
def test_a_mistake_in_the_references_shows_at_once(references, says):
    with pytest.raises(ValueError, match=says):
        Cluster([DEFINITION], references=references)


def test_generic_and_own_rules_work(store):
    @rules.mutator(Widget)
    def mark(request):
        return request.object.patch({"data": {"seen": "yes"}})

    @rules.validator(Widget)
    def no_gold(request):
        if request.object.spec.tier == "gold":
            yield Forbidden("is not for sale", field="spec.tier")

    generic = [
        rules.Defaults(Widget, {"spec": {"tier": "free"}}),
        rules.Immutable(Widget, "spec.podCIDR"),
        rules.Unique(Widget, "spec.podCIDR"),
        rules.Sum(Widget, "spec.memory", "1Gi"),
    ]
    plane = plane_with(store, mark, no_gold, *generic)
    created = plane.create(make(memory="600Mi", podCIDR="a"))
    assert (created.spec.tier, created.data) == ("free", {"seen": "yes"})
    with pytest.raises(Forbidden) as refusal:
        plane.create(make("b", memory="600Mi", podCIDR="a", tier="gold"))
    assert [each.code for each in refusal.value.leaves()] == ["forbidden", "not-unique", "quota-exceeded"]
    with pytest.raises(Invalid, match="is immutable"):
        plane.patch(Widget, "default", "a", {"spec": {"podCIDR": "b"}})


def test_a_tightened_crd_locks_no_stored_object_and_loses_no_field(tmp_path):
    def opened(**properties):
        [kind] = kinds = Cluster([crd(record(**properties))]).kinds
        store = open_store(f"sqlite:///{tmp_path}/state.db", kinds)
        return store, ControlPlane(store, pipeline_for(kinds)), kind

    store, plane, kind = opened(a=INTEGER, b=INTEGER, gone=STRING)
    with store:
        plane.create(kind.from_dict(widget({"a": 5, "gone": "kept"})))
    store, plane, kind = opened(a=INTEGER | {"maximum": 1}, b=INTEGER)
    with store:
        assert plane.patch(kind, "default", "a", {"spec": {"b": 1}}).to_dict()["spec"] == {"a": 5, "b": 1}
        assert [each.allowed for each in plane.audit([kind])] == [False]
    store, plane, kind = opened(a=INTEGER, b=INTEGER, gone=STRING)
    with store:
        assert plane.get(kind, "default", "a").spec.gone == "kept"


def test_the_data_of_a_secret_is_secret():
    document = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"k": "swordfish"}}
    secret = CLUSTER.kind("v1", "Secret").from_dict(document)
    assert secret.to_dict()["data"] == {"k": "c3dvcmRmaXNo"}
    assert "c3dvcmRmaXNo" not in f"{secret.to_dict(secrets=False)} {secret!r} {secret.data!r}"


def test_kubectls_copy_of_a_secret_stays_hidden_once_its_data_is_removed():
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": '{"stringData": {"k": "swordfish"}}'}
    document = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "annotations": annotations}}
    assert "swordfish" not in str(CLUSTER.kind("v1", "Secret").from_dict(document).to_dict(secrets=False))


@pytest.mark.parametrize(
    ("spec", "valid"),
    [({"memory": "1Gi", "extra": {"a": 1}}, True), ({"memory": 1.5}, False), ({"teir": "a"}, False)],
)
def test_the_json_schema_agrees(spec, valid):
    assert jsonschema.Draft202012Validator(json_schema(Widget)).is_valid(widget(spec)) is valid


@pytest.mark.parametrize(("spec", "valid"), [({"newer": "a"}, True), ({"size": 6}, False), ({"tier": "a"}, False)])
def test_the_json_schema_of_another_version_is_that_versions_own(spec, valid):
    document = widget(spec, api_version="example.com/v2")
    assert jsonschema.Draft202012Validator(json_schema(Widget)).is_valid(document) is valid


@pytest.mark.slow
def test_the_server_watches_and_finalizes_across_versions(tmp_path):
    (tmp_path / "crd.yaml").write_text(yaml.safe_dump(DEFINITION))
    with serving(tmp_path, "--crds=crd.yaml", "--no-builtin") as server:
        admin = server.admin
        v1, v2 = (f"/apis/example.com/{each}/namespaces/default/widgets" for each in ("v1", "v2"))
        start = version_of(admin.get(v2).json())
        kept = widget({"size": 2}, api_version="example.com/v2", metadata={"name": "a", "finalizers": ["a.b/c"]})
        assert admin.post(v2, json=kept).status_code == 201
        assert admin.put(f"{v1}/a", json=admin.get(f"{v1}/a").json() | {"spec": {"size": 7}}).status_code == 200
        assert admin.delete(f"{v2}/a").json()["metadata"]["deletionTimestamp"]
        more = admin.patch(f"{v2}/a", json={"metadata": {"finalizers": ["a.b/c", "a.b/d"]}}, headers=MERGE)
        assert more.status_code == 422
        last = admin.patch(f"{v2}/a", json=[{"op": "remove", "path": "/metadata/finalizers"}], headers=JSON_PATCH)
        assert last.status_code == 200, last.text
        assert admin.get(f"{v1}/a").status_code == 404
        for path in (v1, v2):
            with watching(admin, path, resourceVersion=start) as stream:
                events = [next(stream) for _ in range(4)]
            assert [summary(each)[0] for each in events] == ["ADDED", "MODIFIED", "MODIFIED", "DELETED"]
            assert [each["object"]["spec"]["size"] for each in events] == [2, 7, 7, 7]
            assert all(f"/{each['object']['apiVersion']}/" in path for each in events)
        assert "newer" in server.kubectl("explain", "widgets.spec", "--api-version=example.com/v2")


@pytest.mark.slow
def test_the_server_serves_each_version_the_status_and_the_columns(tmp_path):
    (tmp_path / "crd.yaml").write_text(yaml.safe_dump(DEFINITION))
    with serving(tmp_path, "--crds=crd.yaml", "--no-builtin") as server:
        v1, v2 = (f"/apis/example.com/{each}/namespaces/default/widgets" for each in ("v1", "v2"))
        assert server.admin.post(v2, json=widget({"size": 6}, api_version="example.com/v2")).status_code == 422
        assert server.admin.post(v1, json=widget({"size": 6, "tier": "a"})).json()["status"] == {"phase": "New"}
        assert server.admin.get(f"{v2}/a").json()["spec"] == {"size": 6}
        conditions = [{"type": "Busy", "status": "False"}, {"type": "Ready", "status": "True"}]
        status = server.admin.patch(f"{v1}/a/status", json={"status": {"conditions": conditions}}, headers=MERGE)
        assert status.json()["status"] == {"phase": "New", "conditions": conditions}

        heading, row = map(str.split, server.kubectl("get", "widgets.v1.example.com").splitlines())
        assert (heading, row[:3]) == (["NAME", "SIZE", "READY", "AGE"], ["a", "6", "True"])
        assert "podCIDR" in server.kubectl("explain", "widgets.spec", "--api-version=example.com/v1")
        assert "self >= oldSelf" in server.kubectl("apply", "-f-", stdin=yaml.safe_dump(widget({"size": 1})), status=1)
