import json
from pathlib import Path

from tests.test_cli.commands import run


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def printed(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def shown(*options):
    """Each setting's value and source, by its name less the prefix."""
    settings = json.loads(printed("config", "show", "--format", "json", *options))
    return {name.removeprefix("ADMISSION_"): (each["value"], each["source"]) for name, each in settings.items()}


def values(*options):
    return {name: value for name, (value, _) in shown(*options).items()}


def refusal(*arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    return result.stderr
