"""SIGHUP, and the reloads that it asks for."""

import asyncio
import logging
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PROBES = ("/healthz", "/livez", "/readyz")
_TOGETHER = 4
_log = logging.getLogger("admission.server")


class Reloads:
    """Takes SIGHUP from the moment that it is made: one that comes during start-up waits, and does not kill."""

    def __init__(self) -> None:
        self.running = False
        self._hangups = queue.SimpleQueue[None]()  # unlike an Event, it is safe in a signal handler
        signal.signal(signal.SIGHUP, lambda *_: self._hangups.put(None))

    def start(self, reload: Callable[[], object]) -> None:
        """Any number of signals that come while `reload` runs make it run once more."""
        threading.Thread(target=self._run, args=(reload,), daemon=True).start()

    def _run(self, reload: Callable[[], object]) -> None:
        while True:
            self._hangups.get()
            self.running = True
            while not self._hangups.empty():
                self._hangups.get()
            try:
                reload()
            except BaseException as error:  # a rule may even call sys.exit
                _log.error("the reload crashed with %s", type(error).__name__)  # its text may hold a secret
            self.running = False


class YieldingToReloads:
    """Leaves a reload half of the time, of which it would otherwise get one busy thread's share or less.

    While one runs, requests are let in a few together, and the next few wait for as long again as those took.
    """

    def __init__(self, app: ASGIApp, reloads: Reloads) -> None:
        self._app, self._reloads = app, reloads
        self._waiting, self._unanswered = deque[asyncio.Event](), set[asyncio.Event]()
        self._all_answered = asyncio.Event()
        self._pacing: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _PROBES:
            await self._app(scope, receive, send)
            return
        turn = asyncio.Event()

        async def answer(message: Message) -> None:
            self._finish(turn)  # the work is done, and a client that reads slowly must not hold up the others
            await send(message)

        try:
            if self._reloads.running:
                self._waiting.append(turn)
                self._pacing = self._pacing or asyncio.create_task(self._pace())
                await turn.wait()
            self._unanswered.add(turn)
            await self._app(scope, receive, answer)
        finally:
            self._finish(turn)

    def _finish(self, turn: asyncio.Event) -> None:
        self._unanswered.discard(turn)
        if not self._unanswered:
            self._all_answered.set()

    async def _pace(self) -> None:
        while self._reloads.running and (self._waiting or self._unanswered):
            started = time.monotonic()
            self._all_answered.clear()
            if self._unanswered:
                await self._all_answered.wait()
            await asyncio.sleep(time.monotonic() - started)
            self._let_in(_TOGETHER)
            await asyncio.sleep(0)  # for those to start
        self._let_in(len(self._waiting))
        self._pacing = None

    def _let_in(self, most: int) -> None:
        for _ in range(min(most, len(self._waiting))):
            self._waiting.popleft().set()
