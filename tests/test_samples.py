"""The command and the public API, used from outside by programs that lie beside the checkout."""

import os
import subprocess
import sys
import sysconfig

import pytest

pytestmark = pytest.mark.slow


def output_of(*arguments, **variables):
    path = os.pathsep.join((sysconfig.get_path("scripts"), os.environ["PATH"]))
    environment = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"} | variables
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_sample_files_of_every_folder_get_their_verdicts(shared):
    assert int(output_of(shared / "tools/check-cases").splitlines()[-1].split()[0]) > 0


@pytest.mark.parametrize(
    "name", ["pipeline", "extension", "stores", "wiring", "own_models", "clients", "lifecycle", "changing_kinds"]
)
def test_an_acceptance_program_passes(shared, postgres_url, name):
    program = shared / f"acceptance/test_{name}.py"
    output = output_of("-m", "pytest", "-q", "-pno:cacheprovider", program, ADMISSION_TEST_POSTGRES=postgres_url)
    assert "skipped" not in output


@pytest.mark.parametrize("folder", ["access", "files", "contracts", "server", "stored"])
def test_the_known_faults_stay_mended(shared, folder):
    assert "fixed" in output_of(shared / "tools/check-faults", shared / "faults" / folder)
