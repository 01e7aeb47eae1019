import contextlib
import math
import sys
import time
from collections import Counter

import click

_QUIET_SECONDS, _INTERVAL = 1.0, 0.1


class ProgressLine(contextlib.AbstractContextManager["ProgressLine"]):
    """Counts what has passed each stage, on a terminal, once a run has proved long. It leaves no trace."""

    def __init__(self, total: int | None = None) -> None:
        self._counts, self._of, self._shown = Counter[str](), f" of {total:,}" if total else "", False
        self._due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else math.inf

    def __call__(self, stage: str) -> None:
        self._counts[stage.replace("judged", "checked")] += 1
        if (now := time.monotonic()) >= self._due:
            self.clear()
            self._due, self._shown = now + _INTERVAL, True
            text = ", ".join(f"{name} {count:,}" for name, count in self._counts.items())
            click.echo(text + self._of, err=True, nl=False)

    def clear(self) -> None:
        if self._shown:
            click.echo("\r\x1b[K", err=True, nl=False)
        self._shown = False

    def __exit__(self, *exception: object) -> None:
        self.clear()
