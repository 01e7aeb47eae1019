"""Short ways to write manifests and load them."""

from pathlib import Path
from typing import Any

import attrs

from admission import Pipeline, builtin
from admission.files import load
from api_types import Resource, gateway, v1alpha1

API = "apiVersion: funcd.io/v1alpha1\n"
PROVIDER_KEY = "display_name: pk, api_key: sk-literal"


@attrs.frozen(kw_only=True)
class Note(Resource):
    """Takes any JSON, so it shows what the parser made of some text."""

    api_version = "funcd.io/v1alpha1"
    spec: Any


KINDS = (*v1alpha1.KINDS, *gateway.KINDS, Note)
PIPELINE = Pipeline([*builtin.admissions(), *builtin.gateway_admissions()])


def manifest(kind="Function", name="a", spec="{}"):
    """Four lines, with the spec at 4:7."""
    return f"{API}kind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}\n"


def linking(target, name="front"):
    return manifest(name=name, spec=f"{{links: [{{alias: x, target: '{target}'}}]}}")


def stream(*documents):
    return "---\n".join(documents)


def save(name, content):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def collections(**lists):
    """Each entry on a line of its own."""
    blocks = (f"{key}:\n" + "".join(f"  - {{{entry}}}\n" for entry in entries) for key, entries in lists.items())
    return '_format_version: "1"\n' + "".join(blocks)


def model(name="m", key="pk"):
    return f"display_name: {name}, provider: acme, model_name: x, provider_key: '{key}'"


def api_key(name="k", key="key_env: KEY", models=""):
    return f"display_name: {name}, {key}, allowed_models: [{models}]"


def judge(*paths, **options):
    return load(paths, KINDS, PIPELINE, **options)


def check(content, name="a.yaml", **options):
    return judge(save(name, content), **options)


def accepted(report):
    assert report.ok, str(report)
    return report.resources


def names(report):
    return [obj.metadata.name for obj in accepted(report)]


def only(report):
    assert len(report.findings) == 1, str(report)
    assert not report.ok and not report.resources
    return report.findings[0]
