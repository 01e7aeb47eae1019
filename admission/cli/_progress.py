import contextlib
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator

import click

_PATIENCE, _INTERVAL = 1.0, 0.1
_CLEAR_LINE = "\r\x1b[K"


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], object] | None]:
    """Counts what is read and judged, on a terminal, once a run has proved long. It leaves no trace."""
    if not sys.stderr.isatty():
        yield None
        return
    counts, first = Counter[str](), time.monotonic() + _PATIENCE
    due = first

    def advance(stage: str) -> None:
        nonlocal due
        counts[stage] += 1
        if (now := time.monotonic()) >= due:
            due = now + _INTERVAL
            click.echo(
                _CLEAR_LINE + ", ".join(f"{name} {count:,}" for name, count in counts.items()), err=True, nl=False
            )

    try:
        yield advance
    finally:
        if due != first:
            click.echo(_CLEAR_LINE, err=True, nl=False)
