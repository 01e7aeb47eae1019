"""The project works once installed, away from its source. These tests need pip to reach a package index."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.needs import need

ROOT = Path(__file__).resolve().parents[1]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not os.environ.get("CI") and os.environ.get("ADMISSION_TEST_INSTALL") != "1",
        reason="needs a package index; to run it: ADMISSION_TEST_INSTALL=1 pytest tests/test_install.py",
    ),
]


def run(folder, *command):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH" and not name.startswith("GIT_")}
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def git_url(source):
    need(shutil.which("git"), "git is not installed")
    settings = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for words in (("init",), ("add", "."), ("commit", "--message", "Snapshot")):
        run(source, "git", *settings, *words)
    return f"git+{source.as_uri()}"


def test_the_installed_command_validates_the_examples(tmp_path):
    """pip builds the wheel from the repository, and installs that."""
    source, environment = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "venv", "build", "dist"))
    venv.create(environment, symlinks=True)
    python, admission = environment / "bin/python", environment / "bin/admission"
    run(tmp_path, sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", git_url(source))
    examples = shutil.move(source / "docs/examples", tmp_path)
    bundled = shutil.move(source / "tests/examples/app", tmp_path)
    shutil.rmtree(source)

    assert run(examples, admission, "validate", bundled).startswith("ok: ")
    assert run(examples, admission, "validate", "--plugin", "dns/zones.py", "dns").startswith("ok: ")
    typed = {marker.parent.name for marker in environment.glob("lib/*/site-packages/*/py.typed")}
    assert typed >= {"admission", "api_types", "fault"}
