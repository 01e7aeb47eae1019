"""The server as a process: its sockets and its signals."""

import asyncio
import contextlib
import gc
import logging
import os
import resource
import signal
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fault import Unavailable

_GRACE_SECONDS = 30
_IDLE_SECONDS = 120  # Go keeps a connection for 90, and does not retry a POST on one that we have just closed
_EXIT_SECONDS = 2  # after those, to answer the requests that are left and to close the store
_log = logging.getLogger("admission.server")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stopping: asyncio.Event, on_stop: Callable[[], object]) -> None:
        super().__init__(config)
        self._stopping, self._on_stop = stopping, on_stop

    async def drop(self, scope: Scope, receive: Receive) -> None:
        """Cut a request's connection. Closing it would wait for the client to read what has been written."""
        for each in tuple(self.server_state.connections):
            if (getattr(each, "client", None), getattr(each, "server", None)) == (scope["client"], scope["server"]):
                each.transport.abort()
                while (await receive())["type"] != "http.disconnect":
                    pass

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Closing TLS waits for the client to close too, which an idle one never does. So stop reading from those."""
        # Python waits for its threads before it exits, and nothing can stop one that hangs in a rule.
        last_resort = threading.Timer(_GRACE_SECONDS + _EXIT_SECONDS, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
        self._stopping.set()
        self._on_stop()
        connections = self.server_state.connections
        watched = {each: each.transport.get_extra_info("socket") for each in connections}
        stopping = asyncio.create_task(super().shutdown(sockets))
        while not stopping.done():
            await asyncio.wait([stopping], timeout=0.1)
            for each in watched.keys() & connections:
                if each.transport.is_closing() and (closing := watched.pop(each)):
                    # Through a copy, because uvloop's stand-in for a socket cannot be shut down.
                    with contextlib.suppress(OSError), socket.socket(fileno=socket.dup(closing.fileno())) as copy:
                        copy.shutdown(socket.SHUT_RD)
        await stopping


def listen(host: str, port: int, joining: bool = False) -> socket.socket:
    family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    listener = socket.create_server(address, family=family, backlog=2048, reuse_port=joining)
    return socket.socket(family, kind, protocol, listener.detach())  # asyncio sets TCP_NODELAY only if told it is TCP


def run_until_stopped(
    apps: Mapping[socket.socket, ASGIApp],
    certificate: str | None,
    key: str | None,
    on_start: Callable[[], object],
    is_busy: Callable[[], bool],
    stopping: asyncio.Event,
    on_stop: Callable[[], object] = lambda: None,
    **options: Any,
) -> None:
    """SIGTERM and SIGINT set `stopping`, call `on_stop`, and finish the requests in flight.

    If one does not finish, or `is_busy`, the process ends here.
    """
    with contextlib.suppress(ValueError, OSError):  # each watch takes a file, and the usual soft limit is 1024
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    abandoned = False
    by_port = {listener.getsockname()[1]: app for listener, app in apps.items()}

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal abandoned
        answering = answered = False

        async def answer(message: Message) -> None:
            nonlocal answering, answered
            answering = True
            await send(message)
            answered = message["type"] == "http.response.body" and not message.get("more_body")

        try:
            await by_port[scope["server"][1]](scope, receive, answer)
            if not answered:
                await server.drop(scope, receive)
        except asyncio.CancelledError:  # the grace period is over
            abandoned = True
            if not answering:
                fault = Unavailable("the server stopped before the request finished; read the object before you retry")
                await JSONResponse(fault.to_status(), fault.status)(scope, receive, send)

    config = uvicorn.Config(
        dispatch,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        **options,
    )
    server = _Server(config, stopping, on_stop)

    def stop(number: int, frame: object) -> None:
        server.should_exit = True

    # uvicorn passes a signal on to these once it has stopped. By default that would kill the process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)

    async def main() -> None:
        config.load()
        gc.freeze()  # what start-up made stays for good, so no collection need look at it
        gc.set_threshold(20_000)  # nearly all that a request makes is freed without the collector
        on_start()
        await server.serve(list(apps))
        # While Python exits, it gives every signal that has a handler its default action back.
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        if unfinished := server.server_state.tasks:
            for task in unfinished:
                if not task.cancelling():  # a second SIGINT leaves them running
                    task.cancel()
            await asyncio.wait(unfinished, timeout=_EXIT_SECONDS / 2)
        if abandoned or is_busy():
            _log.warning("stopping with work unfinished")
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            os._exit(0)  # the database rolls an open transaction back

    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(main())
