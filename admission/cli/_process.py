"""The server as a process: its sockets and its signals."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

_GRACE_SECONDS = 30
_log = logging.getLogger("admission.server")


class Hangups:
    """SIGHUP, from the moment that this is made: one that comes during start-up waits, and does not kill."""

    def __init__(self) -> None:
        self._pending = threading.Event()
        signal.signal(signal.SIGHUP, lambda *_: self._pending.set())

    def deliver(self, worker: ThreadPoolExecutor, callback: Callable[[], object]) -> None:
        """Any number that come while `callback` runs make it run once more."""

        def run() -> None:
            if self._pending.is_set():
                self._pending.clear()
                try:
                    callback()
                except Exception as error:
                    _log.error("the reload crashed with %s", type(error).__name__)  # its text may hold a secret

        def receive() -> None:
            self._pending.set()
            worker.submit(run)

        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, receive)
        worker.submit(run)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Closing TLS waits for the client to close too, which an idle one never does. So stop reading from those."""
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


def listen(host: str, port: int) -> socket.socket:
    family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    listener = socket.create_server(address, family=family, backlog=2048)
    return socket.socket(family, kind, protocol, listener.detach())  # asyncio sets TCP_NODELAY only if told it is TCP


def run_until_stopped(
    apps: Mapping[socket.socket, ASGIApp],
    certificate: str | None,
    key: str | None,
    on_start: Callable[[], object],
    hangups: Hangups,
    on_hangup: Callable[[], object],
) -> None:
    """SIGTERM and SIGINT finish the requests in flight. SIGHUP calls `on_hangup`, off the loop."""
    by_port = {listener.getsockname()[1]: app for listener, app in apps.items()}

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        await by_port[scope["server"][1]](scope, receive, send)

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
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config)

    def stop(number: int, frame: object) -> None:
        server.should_exit = True

    # uvicorn passes a signal on to these once it has stopped. By default that would kill the process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)

    async def main(reloads: ThreadPoolExecutor) -> None:
        hangups.deliver(reloads, on_hangup)
        config.load()
        gc.freeze()  # what start-up made stays for good, so no collection need look at it
        on_start()
        await server.serve(list(apps))

    with ThreadPoolExecutor(1) as reloads, asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(main(reloads))
