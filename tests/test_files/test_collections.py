import json

import attrs
import pytest

from admission import ControlPlane, Pipeline, rules
from admission.files import load
from admission.kubernetes import own_kinds
from admission.stores import open_store
from api_types import Collection, Reference, Resource, Sugar
from fault import Fault
from tests.objects import without_rules
from tests.test_files.manifests import (
    KINDS,
    PIPELINE,
    PROVIDER_KEY,
    accepted,
    api_key,
    check,
    collections,
    linking,
    manifest,
    model,
    only,
    save,
    stream,
)

KEYS = {"KEY": "one", "SAME": "one", "UNEXPANDED": "${X}"}
POLICY = "name: p, window: hour, max_requests: 1, "


@attrs.frozen(kw_only=True)
class TeamSpec:
    parent_id: str | None = None
    head_count: int = 1


@attrs.frozen(kw_only=True)
class Team(Resource):
    api_version = "example.com/v1"
    collection = Collection("title", name="crews", sugar=[Sugar("parent", "parentId", lambda n, f: f.uid_of(Team, n))])
    references = (Reference("spec.parentId", to="Team", by_uid=True),)
    spec: TeamSpec


def teams(*entries):
    return load(save("a.yaml", collections(crews=entries)), [Team], Pipeline(rules.integrity([Team])))


def test_a_users_kind_opts_in_with_its_own_names_and_sugar():
    child, parent = accepted(teams("title: b, parent: a, headCount: 3", "title: a"))
    assert child.spec == TeamSpec(parent_id=parent.metadata.uid, head_count=3)
    assert (child.metadata.namespace, child.metadata.name) == ("default", "b")


def test_a_finding_on_a_users_sugar_is_in_the_files_terms():
    found = only(teams("title: a", "title: b, parent: c"))
    assert (found.field, found.line, found.column) == ("parent", 4, 24)
    assert found.message == 'there is no Team "c"; defined: "a", "b" (in crews[1])'


def test_an_entry_that_looks_like_a_kubernetes_manifest_is_still_an_entry():
    file = save("a.yaml", collections(crews=["title: a, apiVersion: v1, kind: ConfigMap"]))
    report = load(file, [Team, *own_kinds()], Pipeline(rules.integrity([Team])))
    found = [(each.name, each.code, each.field) for each in report.findings]
    assert found == [("a", "unknown-field", "apiVersion"), ("a", "unknown-field", "kind")]


def test_ids_follow_from_names_alike_in_both_layouts():
    key, flat = accepted(check(collections(provider_keys=[PROVIDER_KEY], models=[model("gpt-4o")])))
    assert flat.metadata.uid == "6efd592d-a73b-573d-8e2c-e9e103692f92"
    assert flat.spec.provider_key_id == key.metadata.uid
    _, again = accepted(check(stream(*(json.dumps(obj.to_dict()) + "\n" for obj in (key, flat)))))
    assert (again.metadata.uid, again.spec) == (flat.metadata.uid, flat.spec)


@pytest.mark.parametrize(("scope", "is_id"), [("model", True), ("team", False), ("member", False)])
def test_a_scope_ref_becomes_an_id_only_for_a_resource(scope, is_id):
    policies = [f"{POLICY}scope: {scope}, scope_ref: m"]
    _, target, policy = accepted(
        check(collections(provider_keys=[PROVIDER_KEY], models=[model()], rate_limit_policies=policies))
    )
    assert policy.spec.scope_ref == (target.metadata.uid if is_id else "m")


def test_a_null_collection_is_empty():
    assert not accepted(check(collections(models=[])))


@pytest.mark.parametrize(
    ("change", "code", "field"),
    [
        ({"provider_keys": [PROVIDER_KEY + ", id: x"]}, "unknown-field", "id"),
        ({"provider_keys": [PROVIDER_KEY] * 2}, "defined-twice", None),
        ({"provider_keys": ["display_name: pk, api_key: 5"]}, "wrong-type", "api_key"),
        ({"provider_keys": ["display_name: pk, api_key: '${UNSET}'"]}, "unset-variable", "api_key"),
        ({"provider_keys": ["displayname: pk, api_key: x"]}, "unknown-field", "displayname"),
        ({"models": [model(key="other")]}, "reference-not-found", "provider_key"),
        ({"models": [model() + ", provider_key_id: x"]}, "at-most-one", "provider_key"),
        ({"models": [model().replace("'pk'", "[pk]")]}, "wrong-type", "provider_key"),
        ({"models": [model().replace("provider_key", "providr_key")]}, "unknown-field", "providr_key"),
        ({"api_keys": [api_key(key="key_env: UNSET")]}, "unset-variable", "key_env"),
        ({"api_keys": [api_key(key="key_env: UNEXPANDED")]}, "invalid-variable", "key_env"),
        ({"api_keys": [api_key(key="disabled: true")]}, "required", "key_hash"),
        ({"api_keys": [api_key(), api_key("other", "key_env: SAME")]}, "not-unique", "key_env"),
        ({"api_keys": [api_key(models="m, 'x*', x")]}, "reference-not-found", "allowed_models[2]"),
        ({"rate_limit_policies": [POLICY + "scope: model, scope_ref: x"]}, "reference-not-found", "scope_ref"),
        ({"modles": []}, "unknown-field", "modles"),
    ],
)
def test_one_mistake_is_one_finding_on_the_field_as_it_is_spelled(change, code, field):
    sound = {
        "provider_keys": [PROVIDER_KEY],
        "models": [model()],
        "api_keys": [api_key(models="m")],
        "rate_limit_policies": [POLICY + "scope: api_key, scope_ref: k"],
    }
    found = only(check(collections(**sound | change), variables=KEYS))
    assert (found.code, found.field) == (code, field)


@pytest.mark.parametrize("version", ["1", '"2"', "null"])
def test_the_version_is_a_quoted_one(version):
    assert only(check(f"_format_version: {version}\n")).code == "unknown-format"


@pytest.mark.parametrize(
    "text",
    [
        collections(provider_keys=[PROVIDER_KEY], models=[model()], api_keys=[api_key(models="m")]),
        collections(models=[model()], api_keys=[api_key(models="x"), api_key("twin")]),
        stream(linking("b", "a"), manifest(name="b")),
        stream(linking("b", "a"), linking("a", "b"), linking("gone"), manifest(name="c", spec="{replicas: 99}")),
    ],
)
def test_files_and_the_control_plane_give_the_same_specs_and_verdicts(text):
    report = check(text, variables=KEYS)
    plane, created, denials = ControlPlane(open_store("memory:", KINDS), PIPELINE), [], []
    unjudged = accepted(load("a.yaml", KINDS, without_rules(KINDS), variables=KEYS))
    objects = [obj.patch({"metadata": {"resourceVersion": None}}) for obj in unjudged]
    try:
        if report.ok:
            for obj in sorted(objects, key=lambda obj: bool(getattr(obj.spec, "links", ()))):
                sugar = {"spec": {"provider_key_id": created[0].metadata.uid}} if obj.kind == "Model" else {}
                created.append(plane.create(obj.patch(sugar)))
        else:
            plane.apply(objects)
    except Fault as fault:
        denials = fault.leaves()

    def specs(objects):
        return {obj.metadata.name: obj.to_dict()["spec"] | {"provider_key_id": None} for obj in objects}

    assert specs(created) == specs(report.resources)
    assert sorted((f.admission, f.code) for f in denials) == sorted((f.admission, f.code) for f in report.findings)
