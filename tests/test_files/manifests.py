"""Short ways to write manifests and load them."""

from pathlib import Path
from typing import Any

import attrs

from admission import Pipeline, builtin
from admission.files import load
from api_types import Resource, v1alpha1

API = "apiVersion: funcd.io/v1alpha1\n"


@attrs.frozen(kw_only=True)
class Note(Resource):
    """Takes any JSON, so it shows what the parser made of some text."""

    api_version = "funcd.io/v1alpha1"
    spec: Any


KINDS = (*v1alpha1.KINDS, Note)
PIPELINE = Pipeline(builtin.admissions())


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


def judge(*paths):
    return load(paths, KINDS, PIPELINE)


def check(content, name="a.yaml"):
    return judge(save(name, content))


def accepted(report):
    assert report.ok, str(report)
    return report.resources


def names(report):
    return [obj.metadata.name for obj in accepted(report)]


def only(report):
    assert len(report.findings) == 1, str(report)
    assert not report.ok and not report.resources
    return report.findings[0]
