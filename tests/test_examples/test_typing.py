"""A type checker follows a request into the user's own model."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE = """
from collections.abc import AsyncIterator, Iterator
from typing import assert_type

import attrs
from pydantic import BaseModel

from admission import AsyncControlPlane, ControlPlane, Gate, Request, pipeline_for, rules
from api_types import Resource
from fault import Fault, Invalid

class ClusterSpec(BaseModel):
    nodes: int = 1

class ProjectSpec(BaseModel):
    members: list[str]

@attrs.frozen(kw_only=True)
class Cluster(Resource):
    api_version = "db.example.com/v1"
    spec: ClusterSpec

@attrs.frozen(kw_only=True)
class Project(Resource):
    api_version = "db.example.com/v1"
    namespaced = False
    spec: ProjectSpec

KINDS = (Cluster, Project)

def plain(request: Request[Cluster], plane: ControlPlane) -> None:
    assert_type(request.object.spec.nodes, int)
    assert_type(plane.get(Cluster, "a", "b").spec.nodes, int)
    print(request.object.spec.nodez)  # wrong

async def awaited(plane: AsyncControlPlane, cluster: Cluster) -> None:
    assert_type(await plane.create(cluster, dry_run=True), Cluster)
    print((await plane.get(Cluster, "a", "b")).spec.nodez)  # wrong
    async for event in plane.watch(Cluster, "a"):
        assert_type(event.object, Cluster)

@rules.validator(Cluster)
def validating(request: Request[Cluster]) -> Iterator[Fault]:
    assert_type(request.object.spec.nodes, int)
    yield Invalid(f"{request.object.spec.nodez}")  # wrong

@rules.validator(Cluster, remote=True)
async def remote(request: Request[Cluster]) -> AsyncIterator[Fault]:
    assert_type(request.object.spec.nodes, int)
    yield Invalid(f"{request.object.spec.nodez}")  # wrong

@rules.mutator(Cluster)
def mutating(request: Request[Cluster]) -> Cluster:
    return request.object.patch({"spec": {"nodes": request.object.spec.nodez}})  # wrong

@rules.gate(Cluster)
def gating(request: Request[Cluster]) -> None:
    if project := request.store.before.get(Project, None, "a"):
        assert_type(project.spec.members, list[str])
        print(project.spec.nodez)  # wrong

@rules.validator(Project)  # another kind
def mistaken(request: Request[Cluster]) -> None: ...

@rules.mutator(Cluster, Project)  # another kind
def too_narrow(request: Request[Cluster]) -> Cluster:
    return request.object

@rules.gate(Cluster, Project)
def either(request: Request[Cluster | Project]) -> None: ...

@rules.validator(Cluster, Project)
def any_kind(request: Request[Resource]) -> None: ...

class Own(Gate):
    name, kinds = "own", (Cluster,)

    def check(self, request: Request[Cluster]) -> None:
        assert_type(request.object.spec.nodes, int)

pipeline_for(KINDS, [validating, remote, mutating, gating, Own(), rules.Sum(Cluster, "spec.nodes", 9)])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "checker",
    [("mypy", "--strict", "--config-file=", "--follow-imports=silent"), ("pyright", "--pythonpath", sys.executable)],
    ids=["mypy", "pyright"],
)
def test_only_misspelt_attributes_and_rules_for_another_kind_are_errors(checker, tmp_path):
    (tmp_path / "user.py").write_text(SOURCE)
    paths = {"PYTHONPATH": str(ROOT), "MYPYPATH": str(ROOT), "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    command = [sys.executable, "-m", *checker, "user.py"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | paths, capture_output=True, text=True, timeout=200)
    errors = re.findall(r"user\.py:(\d+)\S* (?:- )?error: (.*)", result.stdout)
    wrong = [
        number for number, line in enumerate(SOURCE.splitlines(), 1) if line.endswith(("# wrong", "# another kind"))
    ]
    assert [int(number) for number, _ in errors] == wrong, result.stdout + result.stderr
    assert all("nodez" in message or "Request[" in message for _, message in errors), result.stdout
