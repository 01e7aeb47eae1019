import contextlib
import sys
from collections.abc import Iterator

import click

from fault import Fault
from fault._wording import printable


class CannotRun(click.ClickException):
    """No verdict was reached."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


@contextlib.contextmanager
def starting_up() -> Iterator[None]:
    """Where the library refuses a mistake in wiring."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise CannotRun(str(error)) from None


@contextlib.contextmanager
def running() -> Iterator[None]:
    """Where rules run, and a path or a store may turn out to be unusable."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # a rule's print() must not spoil the report
            yield
    except BrokenPipeError:
        raise  # click ends quietly on this
    except OSError as error:
        raise CannotRun(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
    except Fault as fault:
        raise CannotRun(str(fault)) from None
