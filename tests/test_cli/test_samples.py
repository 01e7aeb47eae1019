"""The command and the public API, used from outside on samples that lie beside the checkout."""

import os
import subprocess
import sys
import sysconfig


def passes(*arguments):
    path = os.pathsep.join((sysconfig.get_path("scripts"), os.environ["PATH"]))
    environment = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return int(done.stdout.splitlines()[-1].split()[0])


def test_the_sample_files_of_every_folder_get_their_verdicts(shared):
    assert passes(shared / "tools/check-cases") > 0


def test_the_acceptance_tests_pass(shared):
    files = [shared / "acceptance" / name for name in ("test_pipeline.py", "test_extension.py")]
    assert passes("-m", "pytest", "-q", "-p", "no:cacheprovider", *files) > 0
