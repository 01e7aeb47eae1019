import subprocess
import sys

from click.testing import CliRunner

from admission.cli import main


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False, color=True)


def run_process(*arguments, stdin=""):
    """-P keeps the working directory off the import path, as it is for the installed command."""
    command = [sys.executable, "-P", "-m", "admission", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=60)
