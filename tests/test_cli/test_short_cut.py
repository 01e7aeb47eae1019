"""`admission validate` leaves out the bundled kinds that files do not need, and no report shows it."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from admission.cli import _validate
from tests.test_cli.commands import run
from tests.test_kubernetes.crds import INTEGER, crd, record
from tests.test_server.process import EXAMPLES

POLICY = (EXAMPLES / "cluster/policies/team-label.yaml").read_text()
CLUSTER = ["--crds=crd.yaml", "--policies=policy.yaml"]


def manifest(api_version, kind):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}\nspec: {{}}\n"


FILES = {
    "a CRD's": manifest("example.com/v1", "Widget"),
    "Kubernetes' own": manifest("apps/v1", "Deployment"),
    "platform": manifest("funcd.io/v1alpha1", "Function"),
    "gateway": manifest("ai-gateway.local/v1", "Model"),
    "escaped platform": manifest(r'"\x66uncd.io/v1alpha1"', "Function"),
    "escaped gateway": manifest(r'"\x61i-gateway.local/v1"', "Model"),
    "escaped collections": '"\\x5fformat_version": "1"\nmodels: []\n',
    "from a variable": manifest("fun${REST}", "Function"),
    "misspelt platform": manifest("fncd.io/v1alpha1", "Function"),
    "misspelt gateway": manifest("ai-gatway.local/v1", "Model"),
    "with no apiVersion": "kind: Model\n",
    "with no format": "models: []\n",
    "broken": "a: [\n",
}


@pytest.fixture(autouse=True)
def beside_a_cluster(in_an_empty_folder, monkeypatch):
    monkeypatch.setenv("REST", "cd.io/v1alpha1")
    Path("crd.yaml").write_text(yaml.safe_dump(crd(record(size=INTEGER))))
    Path("policy.yaml").write_text(POLICY)


def assert_no_trace(monkeypatch, *arguments):
    quick = run("validate", *arguments)
    monkeypatch.setattr(_validate, "guess_bundled", lambda *_: "all")
    whole = run("validate", *arguments)
    assert quick.output == whole.output
    assert quick.exit_code == whole.exit_code


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
@pytest.mark.parametrize("options", [[], CLUSTER])
@pytest.mark.parametrize("paths", [["a.yaml", "--explain"], ["b.yaml", "--against=a.yaml"]])
def test_the_report_is_that_of_all_the_kinds(monkeypatch, text, options, paths):
    Path("a.yaml").write_text(text)
    Path("b.yaml").write_text(FILES["a CRD's" if options else "platform"])
    assert_no_trace(monkeypatch, *options, *paths)


@pytest.mark.parametrize("group", ["funcd.io", "nobody.example"])
@pytest.mark.parametrize("text", ["a CRD's", "escaped platform"])
def test_so_are_the_warnings_about_a_policy(monkeypatch, group, text):
    Path("policy.yaml").write_text(POLICY.replace("apps, example.com", group))
    Path("a.yaml").write_text(FILES[text])
    assert_no_trace(monkeypatch, *CLUSTER, "a.yaml")


@pytest.mark.parametrize(
    ("text", "options", "unloaded"), [("platform", [], "api_types.gateway"), ("a CRD's", CLUSTER, "api_types.v1alpha1")]
)
def test_what_is_not_needed_is_not_loaded(text, options, unloaded):
    Path("a.yaml").write_text(FILES[text])
    program = "import atexit, sys, admission.cli; atexit.register(lambda: print(*sys.modules)); admission.cli.main()"
    command = [sys.executable, "-c", program, "validate", *options, "a.yaml"]
    words = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.split()
    assert words[0] == "ok:"
    assert unloaded not in words
