"""The server as a process: its sockets and its signals."""

import asyncio
import signal
import socket
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

_GRACE_SECONDS = 30


def listen(host: str, port: int) -> socket.socket:
    family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    listener = socket.create_server(address, family=family, backlog=2048)
    return socket.socket(family, kind, protocol, listener.detach())  # asyncio sets TCP_NODELAY only if told it is TCP


def run_until_stopped(
    apps: Mapping[socket.socket, ASGIApp],
    certificate: str | None,
    key: str | None,
    on_start: Callable[[], object],
    on_hangup: Callable[[], object],
) -> None:
    """SIGTERM and SIGINT finish the requests in flight. Each SIGHUP calls `on_hangup`, in turn and off the loop."""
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
    server = uvicorn.Server(config)

    def stop(number: int, frame: object) -> None:
        server.should_exit = True

    # uvicorn passes a signal on to these once it has stopped. By default that would kill the process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)

    async def main(reloads: ThreadPoolExecutor) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reloads.submit, on_hangup)
        config.load()
        on_start()
        await server.serve(list(apps))

    with ThreadPoolExecutor(1) as reloads, asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(main(reloads))
