import ast
import importlib
import json
import re
from pathlib import Path

import pytest

from admission import ControlPlane, Pipeline, builtin
from admission.files import load
from admission.stores import open_store
from api_types import gateway, json_schema
from api_types.gateway import (
    KINDS,
    A2aAgent,
    ApiKey,
    Guardrail,
    McpServer,
    Model,
    ObservabilityExporter,
    ProviderKey,
    RateLimitPolicy,
)
from fault import Conflict, Invalid
from tests.objects import make

PIPELINE = Pipeline([builtin.Validate(), *builtin.gateway_admissions()])
HIDDEN = "swordfish"


@pytest.fixture(params=["memory:", "sqlite:///{}/state.db"], ids=["memory", "sqlite"])
def plane(request, tmp_path):
    with open_store(request.param.format(tmp_path), KINDS) as store:
        yield ControlPlane(store, PIPELINE)


def semantic(**fields):
    routes = [{"name": "r", "target": "*", "examples": ["e"]}]
    return {"semantic": {"embedding_model": "*", "default": "*", "routes": routes, "match": {"threshold": 1}} | fields}


def limit(scope, ref):
    return {"scope": scope, "scope_ref": ref, "window": "hour", "max_tokens": 1}


TARGETS = {
    Model: {"routing": {"targets": [{"model": "*"}]}},
    ProviderKey: {"api_key": "k"},
    ApiKey: {"key_hash": "t", "allowed_models": []},
}
BY_NAME = {
    "allowed_models[0]": (ApiKey, lambda to: {"key_hash": "h", "allowed_models": [to]}),
    "routing.targets[0].model": (Model, lambda to: {"routing": {"targets": [{"model": to}]}}),
    "ensemble.panel[0].model": (Model, lambda to: {"ensemble": {"panel": [{"model": to}], "judge": {"model": "*"}}}),
    "ensemble.judge.model": (Model, lambda to: {"ensemble": {"panel": [{"model": "*"}], "judge": {"model": to}}}),
    "semantic.embedding_model": (Model, lambda to: semantic(embedding_model=to)),
    "semantic.default": (Model, lambda to: semantic(default=to)),
    "semantic.routes[0].target": (Model, lambda to: semantic(routes=[{"name": "r", "target": to, "examples": ["e"]}])),
    "semantic.on_embedding_failure.target": (Model, lambda to: semantic(on_embedding_failure={"target": to})),
}
REFERENCES = [
    *((field, kind, spec, Model, "name") for field, (kind, spec) in BY_NAME.items()),
    (
        "provider_key_id",
        Model,
        lambda to: {"provider": "p", "model_name": "m", "provider_key_id": to},
        ProviderKey,
        "uid",
    ),
    ("scope_ref", RateLimitPolicy, lambda to: limit("model", to), Model, "uid"),
    ("scope_ref", RateLimitPolicy, lambda to: limit("api_key", to), ApiKey, "uid"),
]


@pytest.mark.parametrize(("field", "kind", "spec", "to", "by"), REFERENCES)
def test_a_reference_guards_creates_updates_and_deletes(plane, field, kind, spec, to, by):
    target = plane.create(make(to, "Target 1", **TARGETS[to]))
    wrong = "Target 1" if by == "uid" else "target 1"
    with pytest.raises(Invalid) as refused:
        plane.create(make(kind, "user", **spec(wrong)))
    assert (refused.value.code, refused.value.field) == ("reference-not-found", f"spec.{field}")

    plane.create(make(kind, "user", **spec(getattr(target.metadata, by))))
    with pytest.raises(Invalid, match=re.escape(field)):
        plane.update(make(kind, "user", **spec(wrong)))
    with pytest.raises(Conflict, match=f"{kind.kind} user"):
        plane.delete(to, None, "Target 1")
    plane.delete(kind, None, "user")
    plane.delete(to, None, "Target 1")


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        *((kind, spec("gpt-*")) for kind, spec in BY_NAME.values()),
        *((RateLimitPolicy, limit(scope, "anyone")) for scope in ("team", "member", "team_member")),
        (Model, semantic(on_embedding_failure="default")),
        (ApiKey, {"key_hash": "h", "allowed_models": [], "allowed_tools": ["a"], "allowed_agents": ["a"]}),
    ],
)
def test_globs_teams_and_masks_are_no_references(plane, kind, spec):
    assert plane.create(make(kind, "user", **spec)) == plane.get(kind, None, "user")


def test_no_two_keys_share_a_hash_and_the_refusal_does_not_show_it(plane):
    plane.create(make(ApiKey, "first", key_hash=HIDDEN, allowed_models=[]))
    twin = make(ApiKey, "second", key_hash=HIDDEN, allowed_models=[])
    with pytest.raises(Conflict, match="first") as on_create:
        plane.create(twin)
    plane.create(twin.patch({"spec": {"key_hash": "other"}}))
    with pytest.raises(Conflict, match="first") as on_update:
        plane.update(twin)
    assert HIDDEN not in f"{on_create.value!r} {on_create.value} {on_update.value}"
    plane.patch(ApiKey, None, "first", {"spec": {"disabled": True}})
    plane.delete(ApiKey, None, "first")
    plane.update(twin)


def test_a_file_and_the_control_plane_give_the_same_specs(plane):
    example = Path(__file__).with_name("gateway.yaml")
    report = load(example, KINDS, PIPELINE, variables={"OPENAI_API_KEY": "a", "CI_BOT_KEY": "b"})
    assert report.ok
    ids = {}
    for obj in report.resources:
        text = re.sub(r"[0-9a-f-]{36}", lambda found: ids.get(found[0], found[0]), json.dumps(obj.to_dict()))
        written = type(obj).from_dict(json.loads(text))
        stored = plane.create(written)
        assert stored.spec == written.spec
        ids[obj.metadata.uid] = stored.metadata.uid


AWS = {"kind": "static", "access_key_id": HIDDEN, "secret_access_key": HIDDEN}
BEDROCK = {"guardrail_id": "g", "guardrail_version": "1", "region": "r", "latency_mode": {"kind": "serial"}}
CREDENTIALS = [
    (ProviderKey, {"api_key": HIDDEN, "request": {"default_headers": {"authorization": HIDDEN}}}),
    (ApiKey, {"key_hash": HIDDEN, "allowed_models": []}),
    (McpServer, {"url": "u", "secret": HIDDEN}),
    (A2aAgent, {"url": "u", "secret": HIDDEN}),
    (ObservabilityExporter, {"kind": "otlp_http", "endpoint": "https://a", "headers": {"authorization": HIDDEN}}),
    (Guardrail, {"kind": "bedrock", "aws_credentials": AWS, **BEDROCK}),
    (
        Guardrail,
        {"kind": "aliyun_text_moderation", "region": "r", "access_key_id": HIDDEN, "access_key_secret": HIDDEN},
    ),
    *(
        (Guardrail, {"kind": variant, "endpoint": "e", "api_key": HIDDEN})
        for variant in ("azure_content_safety", "azure_content_safety_text_moderation", "lakera", "openai_moderation")
    ),
]


@pytest.mark.parametrize(("kind", "spec"), CREDENTIALS)
def test_a_credential_is_secret(kind, spec):
    obj = make(kind, "a", **spec)
    assert HIDDEN in str(obj.to_dict())
    assert HIDDEN not in f"{obj!r} {obj.spec!r} {obj.to_dict(secrets=False)}"


def test_every_field_that_is_named_like_a_credential_is_tested_as_one():
    named = r'"(\w*(?:secret|password|_key|access_key_id|key_hash|_token)|(?:default_)?headers)": '
    for kind in KINDS:
        tested = json.dumps([spec for each, spec in CREDENTIALS if each is kind])
        assert set(re.findall(named, json.dumps(json_schema(kind)))) == set(re.findall(named, tested))


def test_a_mistake_inside_a_variant_names_its_field():
    with pytest.raises(Invalid) as refused:
        make(Guardrail, "a", kind="bedrock", aws_credentials=AWS, **BEDROCK | {"latency_mode": {"kind": "timed"}})
    assert (refused.value.field, refused.value.code) == ("spec.latency_mode.timeout_ms", "required")


@pytest.mark.parametrize(
    "file",
    [*sorted(Path(gateway.__file__).parent.glob("*.py")), Path(builtin.__file__).with_name("_gateway.py")],
    ids=lambda file: file.name,
)
def test_the_gateway_uses_only_what_a_plugin_could(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
        if isinstance(node, ast.Import):
            assert not any("." in each.name for each in node.names)
        if isinstance(node, ast.ImportFrom) and re.match(r"admission|fault|api_types(?!\.gateway)", node.module):
            # The built-ins lie below the facade, so they must take its names from where it does.
            public = importlib.import_module(node.module.partition("._")[0])
            assert {each.name for each in node.names} <= set(public.__all__)
