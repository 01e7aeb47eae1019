"""The tutorial works as it is written, from an empty folder.

A block whose first line is `# NAME` is saved under that name, or added to it if the line ends in `, continued`. The
commands of the `console` blocks run in a shell, and print what the page shows.
"""

import contextlib
import os
import re
import subprocess
import sys

from tests.test_docs import FENCE, ROOT, TUTORIAL, pattern_of, read, session
from tests.test_server.process import kubectl_program, serving

FILE = re.compile(r"# (?P<name>[\w./-]+\.\w+)(?P<continued>, continued)?\n")
PROGRAMS = 'admission() { "$PYTHON" -m admission "$@"; }; pytest() { "$PYTHON" -m pytest "$@"; }\n'


def save(folder, body):
    if header := FILE.match(body):
        path = folder / header["name"]
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a" if header["continued"] else "w", encoding="utf-8") as file:
            file.write(body)
    return header


def shell(folder, script):
    home = folder.parent
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    return subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=variables | {"PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
    ).stdout


def test_every_step_gives_what_the_page_shows(tmp_path):
    kubectl_program()
    (folder := tmp_path / "dns-service").mkdir()
    preamble = PROGRAMS
    with contextlib.ExitStack() as running:
        for block in FENCE.finditer(read(TUTORIAL)):
            if block["info"] != "console":
                assert save(folder, block["body"]) or block["info"] == "sh", "only the installation is not run"
                continue
            for command, expected in session(block["body"]):
                if command == "admission serve":
                    output = running.enter_context(serving(folder)).log
                else:
                    output = shell(folder, preamble + command)
                if command.startswith("export "):
                    preamble += f"{command}\n"
                assert re.fullmatch(pattern_of(expected), output), f"$ {command}\n{output}"
