import contextlib
import importlib.util
import sys
from collections.abc import Iterator

import click

from admission._yaml import Unreadable
from admission.config import Config
from admission.files import inert
from fault import Fault
from fault._wording import printable


class CannotRun(click.ClickException):
    """No verdict was reached."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(inert(printable(message)))


def os_reason(error: OSError) -> str:
    return ": ".join(filter(None, (error.filename and str(error.filename), error.strerror))) or str(error)


@contextlib.contextmanager
def starting_up(advice: str = "") -> Iterator[None]:
    """Where the library refuses a mistake in wiring."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise CannotRun(f"{error}{advice}") from None


@contextlib.contextmanager
def running() -> Iterator[None]:
    """Where rules run, and a store may turn out to be unusable."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # a rule's print() must not spoil the report
            yield
    except SystemExit:
        raise CannotRun("a plugin called sys.exit()") from None
    except Fault as fault:
        raise CannotRun(str(fault)) from None


@contextlib.contextmanager
def blaming(config: Config, setting: str) -> Iterator[None]:
    """Where what a setting points to may turn out to be unusable."""
    try:
        yield
    except OSError as error:
        raise CannotRun(f"{config.named(setting)}: {os_reason(error)}") from None
    except (Unreadable, CannotRun) as error:
        raise CannotRun(f"{config.named(setting)}: {error.message}") from None
    except (ValueError, Fault) as error:
        raise CannotRun(f"{config.named(setting)}: {error}") from None


def require_unix(command: str) -> None:
    if importlib.util.find_spec("resource") is None:  # which only Unix has, like the signals that a server takes
        raise CannotRun(f"{command} needs Linux or macOS; on Windows, run it in WSL or a container")
