import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest

from tests.test_cli.commands import run
from tests.test_files.manifests import (
    collections,
    linking,
    manifest,
    model,
    save,
    stream,
)

SLOW = """
import time
from admission import rules
from api_types.v1alpha1 import Function

@rules.validator(Function)
def slow(request):
    time.sleep(0.4)
    yield from ()

kinds, admissions = (), (slow,)
"""
CLEAR = "\r\x1b[K"
FORMATS = [("--format", each) for each in ("text", "json", "github", "sarif", "junit")]


@pytest.mark.parametrize("target", ["back", "${V}"])
@pytest.mark.parametrize(
    "command",
    [
        *(("validate", "--explain", *each) for each in FORMATS),
        *(("apply", "--store", "memory:", *each) for each in FORMATS),
        ("graph",),
    ],
)
def test_no_output_holds_the_value_of_a_variable(command, target, monkeypatch):
    monkeypatch.setenv("V", "yq")  # no generated name has a y
    place = ", namespace: '${V}'"
    text = stream(linking(target, "front" + place), manifest(name="back" + place, spec="{image: '${V}'}"))
    generated = manifest().replace("name: a", "generateName: '${V}-'")
    result = run(*command, "-", "--interpolate", stdin=stream(text, manifest(name="'${V}'"), generated))
    assert result.exit_code == (target != "back" and command != ("graph",))
    assert "front" in result.output or '"results": []' in result.output
    assert "yq" not in result.output


def test_an_annotation_is_one_line_whatever_a_name_holds():
    file = save("a,b:c%\n.yaml", collections(models=[model('"x%0A\\n::error::y"')]))
    annotation, _ = run("validate", file, "--format", "github").stdout.splitlines()
    place = "::error file=a%2Cb%3Ac%25%0A.yaml,line=3,col=85,title=reference-not-found::"
    assert annotation.startswith(place + r"Model x%250A\n::error::y: provider_key: ")


def on_a_terminal(*arguments):
    """What stderr showed there, and stdout."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "admission", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, text=True) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:  # Linux ends it with EIO
            while data := terminal.read(4096):
                shown += data
        return shown.decode(), process.stdout.read()


def test_a_long_run_shows_progress_on_a_terminal_and_then_clears_it():
    file = save("a.yaml", stream(*(manifest(name=name) for name in "abc")))
    shown, stdout = on_a_terminal("validate", file, "--plugin", save("slow.py", SLOW))
    assert shown.endswith(f"read 3, checked 3{CLEAR}")
    assert stdout == "ok: 3 resources checked\n"


def test_a_long_audit_shows_progress_only_on_a_terminal():
    store = "--store", "sqlite:///state.db"
    run("apply", "-", *store, stdin=stream(*(manifest(name=name) for name in "abc")))
    shown, stdout = on_a_terminal("audit", *store, "--plugin", save("slow.py", SLOW))
    assert shown.endswith(f" of 3{CLEAR}")
    assert stdout == run("audit", *store).output


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("name", ["x ##[error]y", "###vso[task.complete]"])
def test_no_name_becomes_a_command_to_a_ci_runner(output, name):
    save("app/a.yaml", collections(cache_policies=[f"name: '{name}'"]))
    shown = run("validate", "app", "--explain", *output).output + run("apply", "app", *output).output
    shown += run("graph", "--format", "dot").output + run("validate", name).output
    assert "##[" not in shown and "##vso[" not in shown
    assert json.loads(run("validate", "app", "--format", "json").stdout)["resources"][0]["name"] == name


@pytest.mark.parametrize("file", ["::notice::x.yaml", "  ::notice::x.yaml"])
def test_no_file_name_starts_a_line_as_a_command(file):
    save(file, "a: 1")
    assert run("validate", ".").stderr.lstrip().startswith(r"\u003a:notice::x.yaml")
