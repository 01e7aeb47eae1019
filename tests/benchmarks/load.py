"""Creates over kept-alive TLS connections on loopback, each waiting for its answer. Bounded in count and time."""

import asyncio
import functools
import json
import re
import secrets
import socket
import ssl
import time
from typing import NamedTuple

from tests.benchmarks.workload import function

PATH = "/apis/funcd.io/v1alpha1/namespaces/{}/functions"


class Endpoint(NamedTuple):
    port: int
    token: str
    authority: str


async def connect(endpoint, cramped=False):
    """If it is `cramped`, the kernel buffers little for it, so that a thousand which never read are no burden."""
    plain = socket.socket(proto=socket.IPPROTO_TCP)
    if cramped:
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
    plain.connect(("127.0.0.1", endpoint.port))
    return await asyncio.open_connection(sock=plain, ssl=_trusting(endpoint.authority), server_hostname="127.0.0.1")


@functools.cache
def _trusting(authority):
    return ssl.create_default_context(cafile=authority)


async def exchange(stream, endpoint, method, path, body=b""):
    reader, writer = stream
    head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {endpoint.token}\r\n"
    writer.write(f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
    headers, answer = (await reader.readuntil(b"\r\n\r\n")).lower(), b""
    if length := re.search(rb"content-length: *(\d+)", headers):
        answer = await reader.readexactly(int(length[1]))
    else:
        while size := int(await reader.readline(), 16):
            answer += (await reader.readexactly(size + 2))[:-2]
        await reader.readline()
    return int(headers[9:12]), answer


def request(endpoint, method, path, document=None):
    """The status of one request."""

    async def send():
        stream = await connect(endpoint)
        try:
            return (await exchange(stream, endpoint, method, path, json.dumps(document).encode() if document else b""))[
                0
            ]
        finally:
            stream[1].close()

    return asyncio.run(asyncio.wait_for(send(), 30))


def creates_per_second(endpoints, namespaces, connections, count):
    """The connections are shared out among the endpoints and the namespaces, each of which has a Function `base`."""
    template = json.dumps(function("@NAME@", "base")).encode()
    names = (f"fn-{prefix}-{index}".encode() for prefix in [secrets.token_hex(3)] for index in range(count))

    async def work(stream, endpoint, namespace):
        for name in names:
            body = template.replace(b"@NAME@", name)
            status, answer = await exchange(stream, endpoint, "POST", PATH.format(namespace), body)
            assert status == 201 and name in answer and b'"uid"' in answer, answer
        stream[1].close()

    async def measure():
        places = [(endpoints[i % len(endpoints)], namespaces[i % len(namespaces)]) for i in range(connections)]
        streams = [await connect(endpoint) for endpoint, _ in places]
        started = time.perf_counter()
        await asyncio.gather(*(work(stream, *place) for stream, place in zip(streams, places, strict=True)))
        return count / (time.perf_counter() - started)

    return asyncio.run(asyncio.wait_for(measure(), 120))
