"""The processor time and the stack that one check may use."""

import contextlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import regex

T = TypeVar("T")

SECONDS = 1.0
SECONDS_PER_MIB = 8.0
MATCH_SECONDS = 1.0
MAX_LEVELS = 4096
_LEVELS_PER_THREAD = 64


class TooCostly(Exception):
    """A check passed a limit. The text says which, and quotes no value."""


class Budget(contextlib.ExitStack):
    """For checking a value of `size` bytes. It counts the time of its own threads, so other requests use none of it."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._allowed = self._left = SECONDS + SECONDS_PER_MIB * size / (1 << 20)
        self._since = time.thread_time()
        self._next_count = 0.0
        self._level = 0
        self._threads: dict[int, ThreadPoolExecutor] = {}

    def charge(self) -> None:
        """Count the time that has been used, and raise TooCostly if none is left."""
        if (now := time.monotonic()) > self._next_count:  # this clock is far cheaper to read
            self._next_count = now + 0.001
            self._count()

    def _count(self) -> None:
        now = time.thread_time()
        self._left, self._since = self._left - (now - self._since), now
        if self._left < 0:
            raise TooCostly(f"it takes over {self._allowed:.1f} s")

    def search(self, pattern: "regex.Pattern[str]", text: str) -> bool:
        """Other threads run meanwhile."""
        self.charge()
        try:
            return pattern.search(text, timeout=MATCH_SECONDS, concurrent=True) is not None
        except (TimeoutError, MemoryError):
            raise TooCostly(f"matching a pattern takes over {MATCH_SECONDS:g} s") from None

    def nested(self, work: Callable[[], T]) -> T:
        """Do `work` one level further down."""
        if self._level == MAX_LEVELS:
            raise TooCostly(f"it goes through over {MAX_LEVELS} nested schemas")
        self._level += 1
        try:
            return work() if self._level % _LEVELS_PER_THREAD else self._on_a_fresh_stack(work)
        finally:
            self._level -= 1

    def _on_a_fresh_stack(self, work: Callable[[], T]) -> T:
        """Python's recursion limit is too low for a deep value and is the host's to set, but it counts by thread."""

        def charged() -> T:
            self._since = time.thread_time()
            result = work()
            self._count()
            return result

        if self._level not in self._threads:
            self._threads[self._level] = self.enter_context(ThreadPoolExecutor(1))
        paused = self._since
        try:
            return self._threads[self._level].submit(charged).result()
        finally:
            self._since = paused
