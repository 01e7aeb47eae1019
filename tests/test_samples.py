"""The command and the public API, used from outside by programs that lie beside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from admission.kubernetes import Cluster
from fault import Invalid

pytestmark = pytest.mark.slow


def output_of(*arguments, **variables):
    path = os.pathsep.join((sysconfig.get_path("scripts"), os.environ["PATH"]))
    environment = os.environ | {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
    if sys.pycache_prefix is None:  # or bytecode would be left among the samples
        environment["PYTHONDONTWRITEBYTECODE"] = "1"
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(600)  # it runs the command a hundred times
def test_the_sample_files_of_every_folder_get_their_verdicts(shared):
    assert int(output_of(shared / "tools/check-cases").splitlines()[-1].split()[0]) > 0


@pytest.mark.parametrize(
    "name",
    [
        "pipeline",
        "extension",
        "stores",
        "wiring",
        "own_models",
        "clients",
        "lifecycle",
        "changing_kinds",
        "batches_and_rules",
        "async_and_tracing",
        "sqlalchemy",
        "django",
    ],
)
def test_an_acceptance_program_passes(shared, postgres_url, name):
    program = shared / f"acceptance/test_{name}.py"
    # That sample expects the bundled kinds beside a plugin's own, which now takes --builtin.
    chosen = "-k", "not test_the_command_without_the_bundled_kinds"
    output = output_of(
        "-m", "pytest", "-q", "-pno:cacheprovider", program, *chosen, ADMISSION_TEST_POSTGRES=postgres_url
    )
    assert "skipped" not in output


def test_the_webhooks_acceptance_program_passes(shared, tmp_path):
    # Its fixture `kube` waits for a dry run to be refused for a missing target, which is now a warning.
    for folder in ("acceptance", "tools"):
        shutil.copytree(shared / folder, tmp_path / folder)
    program = tmp_path / "acceptance/test_webhook.py"
    program.write_text(program.read_text().replace("default/queues?dryRun=All", "default/queues"))
    assert "skipped" not in output_of("-m", "pytest", "-q", "-pno:cacheprovider", program)


def test_policies_get_the_verdicts_that_a_cluster_gave(shared):
    assert "verdicts" in output_of(shared / "tools/check-kubernetes", "policies")


def test_the_policies_that_a_cluster_refused_are_refused(shared):
    for line in (shared / "public/policies/refused.jsonl").read_text().splitlines():
        case = json.loads(line)
        with pytest.raises(Invalid) as raised:
            Cluster(case["policies"])
        assert raised.value.field in case["error"], case["name"]


def test_the_objects_of_real_crds_get_the_servers_verdicts(shared):
    assert "verdicts" in output_of(shared / "tools/check-kubernetes", "crds")


def test_objects_of_kubernetes_own_kinds_get_the_servers_verdicts_and_defaults(shared):
    assert "allowed" in output_of(shared / "tools/check-builtin")


def test_the_sample_crds_get_the_servers_verdicts_but_for_their_cost(shared):
    def is_allowed(definition):
        try:
            return Cluster([definition]) is not None
        except Invalid:
            return False

    cases = map(json.loads, (shared / "public/crds/edge/crd-cases.jsonl").read_text().splitlines())
    cases = [case for case in cases if "estimated rule cost" not in str(case.get("causes"))]
    assert len(cases) > 40
    assert [case["name"] for case in cases if is_allowed(case["crd"]) != case["allowed"]] == []
