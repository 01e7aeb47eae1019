"""Answers that stay open: how many there may be, and all that ends one."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TypeAlias

from starlette.types import ASGIApp, Receive, Scope, Send

from admission.server._access import Access
from admission.server._responses import TooManyRequests, as_json, fault_response, log_failure, status_of
from fault import Fault, Unavailable

Lines: TypeAlias = AsyncGenerator[bytes, None]
"""The first is empty, and says that the watch has begun. What is raised before it is an ordinary error response."""

END_OF_INITIAL_EVENTS = {"annotations": {"k8s.io/initial-events-end": "true"}}

_CHECK_SECONDS = 30.0
_PIECE = 64 << 10  # a connection copies what it is sent, so a long line goes in pieces
_FAREWELL_SECONDS = 1
_OUTAGE_SECONDS = 1  # some clients come back without a pause
_HEADERS = [(b"content-type", b"application/json"), (b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")]


def line(event_type: str, document: Any) -> bytes:
    return as_json({"type": event_type, "object": document}) + b"\n"


class Streams:
    def __init__(self, most: int, stopping: asyncio.Event | None) -> None:
        if most < 1:
            raise ValueError("max_watches must be at least 1")
        self._most, self._stopping, self._open = most, stopping, 0

    def response(self, lines: Lines, access: Access | None, is_still_allowed: Callable[[], Awaitable[bool]]) -> ASGIApp:
        async def respond(scope: Scope, receive: Receive, send: Send) -> None:
            self._open += 1
            try:
                if self._open > self._most:
                    raise TooManyRequests(f"this server takes at most {self._most} watches at once; try again later")
                await anext(lines)
            except Exception as error:
                await fault_response(error, access)(scope, receive, send)
            else:
                with contextlib.suppress(OSError):  # how some servers say that the client has gone
                    await _Stream(lines, access, send).run(receive, self._stopping or asyncio.Event(), is_still_allowed)
            finally:
                self._open -= 1

        return respond


class _Stream:
    """It keeps no queue: the next line is made only once the connection has taken the last."""

    def __init__(self, lines: Lines, access: Access | None, send: Send) -> None:
        self._lines, self._access, self._send = lines, access, send
        self._unsent: object = None
        self._mid_line = asyncio.Lock()

    async def run(self, receive: Receive, stopping: asyncio.Event, is_allowed: Callable[[], Awaitable[bool]]) -> None:
        """If the client has stopped reading, it leaves the response unfinished, and the connection is then closed."""
        await self._send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        ends = (self._send_all(), _disconnection(receive), stopping.wait(), self._supervise(is_allowed))
        tasks = [asyncio.create_task(each) for each in ends]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    await self._mid_line.acquire()
        finally:
            for task in tasks:
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._unsent is not None:  # half a line must not pass for a clean end
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                await self._send({"type": "http.response.body"})

    async def _send_all(self) -> None:
        try:
            async with contextlib.aclosing(self._lines) as lines:
                async for each in lines:
                    await self._write(each)
                    del each  # a quiet watch keeps none
        except OSError:
            return
        except Exception as error:
            if isinstance(error, Fault) and (isinstance(error, Unavailable) or error.code == "store-failed"):
                # The client resumes after a quiet end, but kopf takes any ERROR other than 410 as fatal.
                log_failure(error, self._access)
                await asyncio.sleep(_OUTAGE_SECONDS)
            else:
                await self._write(line("ERROR", status_of(error, self._access)))

    async def _write(self, body: bytes) -> None:
        async with self._mid_line:
            self._unsent = object()
            for start in range(0, len(body), _PIECE):
                await self._send(
                    {"type": "http.response.body", "body": body[start : start + _PIECE], "more_body": True}
                )
            self._unsent = None

    async def _supervise(self, is_allowed: Callable[[], Awaitable[bool]]) -> None:
        """Ends once the caller has lost a permission, or one line has stayed unsent from one check to the next."""
        while True:
            before = self._unsent
            await asyncio.sleep(_CHECK_SECONDS)
            if (before is not None and before is self._unsent) or not await is_allowed():
                return


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
