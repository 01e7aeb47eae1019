"""Exit status 1 means "refused" and nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.needs import need
from tests.test_cli.commands import run
from tests.test_files.manifests import manifest, save

STORE = "--store", "sqlite:///state.db"
RAISING = """
from admission import rules
from api_types.v1alpha1 import Function
from fault import Unavailable

@rules.validator(Function)
def raising(request):
    raise {}

admissions = (raising,)
"""


def run_into(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **variables):
    command = [sys.executable, "-m", "admission", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=stderr, env=os.environ | variables, timeout=60)


@pytest.fixture
def full_disk():
    need(Path("/dev/full").exists(), "there is no /dev/full")
    with Path("/dev/full").open("w") as stream:
        yield stream


@pytest.mark.parametrize("arguments", [("validate", "a.yaml"), ("ddl",), ("--help",)])
def test_output_to_a_full_disk_is_one_line_and_exit_2(arguments, full_disk):
    save("a.yaml", manifest())
    done = run_into(*arguments, stdout=full_disk)
    assert (done.returncode, done.stderr) == (2, b"Error: No space left on device\n")


def test_apply_says_that_it_stored_what_it_cannot_report(full_disk):
    done = run_into("apply", save("a.yaml", manifest()), *STORE, stdout=full_disk)
    assert done.returncode == 2
    assert done.stderr.startswith(b"Error: the changes are stored") and done.stderr.count(b"\n") == 1
    assert "1 resource checked" in run("audit", *STORE).stdout


def test_an_error_that_cannot_be_printed_is_still_exit_2(full_disk):
    assert run_into("validate", "gone.yaml", stderr=full_disk).returncode == 2


def test_a_closed_pipe_ends_quietly_as_sigpipe_would():
    reader, writer = os.pipe()
    os.close(reader)
    done = run_into("validate", save("a.yaml", manifest()), stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_name_that_the_terminal_cannot_encode_is_escaped():
    file = save("a.yaml", '{_format_version: "1", cache_policies: [{name: 日}]}')
    done = run_into("apply", file, "--store", "memory:", PYTHONIOENCODING="latin-1")
    assert done.returncode == 0
    assert rb"\u65e5" in done.stdout


@pytest.mark.parametrize("command", [("validate", "a.yaml"), ("audit", *STORE)])
@pytest.mark.parametrize(("error", "status"), [("KeyboardInterrupt", 130), ("Unavailable('down')", 2), ("KeyError", 1)])
def test_only_a_verdict_on_an_object_is_exit_1(command, error, status):
    run("apply", save("a.yaml", manifest()), *STORE)
    assert run(*command, "--plugin", save("raising.py", RAISING.format(error))).exit_code == status


def test_a_refusal_stands_though_something_else_could_not_be_checked():
    plugin = save("raising.py", RAISING.format("Unavailable('down')"))
    assert run("validate", "-", "--plugin", plugin, stdin=manifest(spec="{replicas: 99}")).exit_code == 1


def test_a_crash_outside_any_rule_is_one_line_without_its_text():
    plugin = save("odd.py", "class Odd(list):\n  def __iter__(self): raise KeyError('hunter2')\nkinds = Odd()")
    result = run("rules", "--plugin", plugin)
    assert result.exit_code == 2
    assert "KeyError at" in result.stderr and "hunter2" not in result.stderr


@pytest.mark.parametrize("command", ["serve", "webhook"])
def test_a_server_names_the_platforms_that_it_needs(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "resource", None)  # as on Windows
    result = run(command)
    assert (result.exit_code, f"admission {command} needs Linux or macOS" in result.stderr) == (2, True)
