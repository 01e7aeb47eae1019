"""More processes on the server's port. They stop together, and the first one reports the metrics of all."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from multiprocessing.connection import wait
from typing import Any

import click
from prometheus_client import CollectorRegistry, Metric

from admission.cli._errors import CannotRun
from admission.cli._exit_status import guarded
from fault import Unavailable

_ANSWER_SECONDS = 5


class Workers:
    """A context manager that calls `serve` in `count` new processes, each with a pipe to pass to `send_metrics`."""

    def __init__(self, count: int, serve: Callable[[Any], object], own: CollectorRegistry) -> None:
        spawn, self._own, self._asking = multiprocessing.get_context("spawn"), own, threading.Lock()
        self._pipes, self._processes, self._unanswered = [], [], set[Any]()
        for _ in range(count):
            ours, theirs = spawn.Pipe()
            (process := spawn.Process(target=_work, args=(serve, theirs))).start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def __enter__(self) -> "Workers":
        try:
            for pipe in self._pipes:
                pipe.recv()
        except EOFError:
            self.stop()
            raise CannotRun("a worker could not start") from None
        threading.Thread(target=self._stop_with_the_first, daemon=True).start()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.stop()
        for process in self._processes:
            process.join()
        if not error and any(process.exitcode for process in self._processes):
            raise CannotRun("a worker ended unexpectedly, so the server has stopped")

    def stop(self) -> None:
        with self._asking:
            for pipe in self._pipes:
                pipe.close()

    def terminate(self) -> None:
        """Have them close their ports and finish their requests, while the first process finishes its own."""
        for process in self._processes:
            process.terminate()

    def collect(self) -> Iterable[Metric]:
        """The sums over all processes. A worker that does not answer fails the scrape, so no counter seems to fall."""
        if not self._asking.acquire(timeout=_ANSWER_SECONDS):
            raise _silent()
        try:
            everyone = [[*self._own.collect()], *map(self._ask, self._pipes)]
        finally:
            self._asking.release()
        for same in zip(*everyone, strict=True):
            totals: dict[object, Any] = {}
            for sample in (each for metric in same for each in metric.samples):
                known = totals.setdefault(key := (sample.name, *sorted(sample.labels.items())), sample)
                if known is not sample and not sample.name.endswith("_created"):
                    totals[key] = known._replace(value=known.value + sample.value)
            same[0].samples = [*totals.values()]
            yield same[0]

    def _ask(self, pipe: Any) -> Any:
        """A worker that is late is not asked again, and its answer does for the next scrape."""
        if pipe not in self._unanswered:
            pipe.send(None)
            self._unanswered.add(pipe)
        if not pipe.poll(_ANSWER_SECONDS):
            raise _silent()
        self._unanswered.remove(pipe)
        return pipe.recv()

    def _stop_with_the_first(self) -> None:
        wait([process.sentinel for process in self._processes])
        if not self._pipes[0].closed:
            os.kill(os.getpid(), signal.SIGTERM)


def _silent() -> Unavailable:
    return Unavailable("a worker does not answer")


def _work(serve: Callable[[Any], object], pipe: Any) -> None:
    """A worker has no command around it, to show a failure as one line."""
    try:
        with guarded():
            serve(pipe)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)


def send_metrics(pipe: Any, registry: CollectorRegistry) -> None:
    """In a worker that is ready: answer the first process until it closes the pipe or dies, and then stop."""

    def answer() -> None:
        with contextlib.suppress(EOFError, OSError):
            pipe.send(None)
            while pipe.recv() is None:
                pipe.send([*registry.collect()])
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=answer, daemon=True).start()
