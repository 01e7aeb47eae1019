"""Exit status 1 means "refused" and nothing else, though Python and click give it to all that goes wrong."""

import contextlib
import io
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import click

from admission._core import Review
from admission.cli._errors import CannotRun, os_reason
from admission.files import NOT_CHECKED, NOTHING_CHECKED, Report
from fault import Unavailable

REFUSED = 1
_NO_VERDICT = ("invalid-definition", NOTHING_CHECKED, NOT_CHECKED)
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def status_of(review: Review[Any]) -> int:
    """If a store or a prober could not be reached, and nothing else is wrong, there is no verdict."""
    return worst(CannotRun.exit_code if isinstance(each, Unavailable) else REFUSED for each in review.denials)


def worst(statuses: Iterable[int]) -> int:
    return min(filter(None, statuses), default=0)


def exit_with(report: Report) -> NoReturn:
    if report.ok:
        sys.exit(0)
    unread = (each for each in report.findings if each.severity == "error" and not each.admission)
    statuses = (CannotRun.exit_code if each.code in _NO_VERDICT else REFUSED for each in unread)
    sys.exit(worst((*statuses, *map(status_of, report.reviews))) or REFUSED)


class GuardedGroup(click.Group):
    """Gives whatever escapes from a command a status of its own, before click or Python can make it 1."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().main(*arguments, **options)
        except OSError:  # from printing an error
            _drop_unwritten()
            sys.exit(CannotRun.exit_code)

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with guarded():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with guarded():
            return super().invoke(ctx)


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit:
        raise
    except click.ClickException:
        _drop_unwritten()
        raise
    except (KeyboardInterrupt, click.Abort):
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        _drop_unwritten()
        sys.exit(_PIPE_CLOSED)
    except OSError as error:
        _drop_unwritten()
        raise CannotRun(os_reason(error)) from None
    except Exception as error:  # its own text may hold a secret
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise CannotRun(f"crashed with {type(error).__name__} at {frame.filename}:{frame.lineno}") from error


def _drop_unwritten() -> None:
    """Or Python would try to write it again on the way out, complain, and change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
