"""Starting the webhook: whom it answers, and where."""

import asyncio
import contextlib
import ipaddress
import socket
import ssl
from collections.abc import Mapping
from typing import Any

import click
from starlette.requests import Request
from starlette.routing import Route, Router
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from admission._core import ANONYMOUS, DecisionLog, Identity
from admission.cli._credentials import read_authorities
from admission.cli._errors import CannotRun, starting_up
from admission.cli._from_settings import wire
from admission.cli._listening import configured_listener, configured_tls, configured_tokens, start_logging
from admission.cli._options import Sources
from admission.cli._process import run_until_stopped
from admission.cli._tracing import configured_tracing
from admission.kubernetes import create_webhook
from admission.server import Access, Metrics, metrics_app
from fault._wording import printable


class _Anyone:
    def authenticate(self, request: Request) -> Identity:
        return ANONYMOUS

    def authorize(self, identity: Identity, access: Access) -> bool:
        return True


def run_webhook(sources: Sources, client_ca: str | None, options: Mapping[str, Any]) -> None:
    config, metrics = sources.config(), Metrics()
    settings = config.settings
    tracers, continuing_traces = configured_tracing()
    kinds, pipeline = wire(config, [metrics, DecisionLog(), *tracers])
    tokens = configured_tokens(config)[1] if settings.token or settings.token_file else None
    if client_ca and not settings.tls:
        raise CannotRun(f"--client-ca needs TLS, which {config.named('tls')} turns off")
    if not (tokens or client_ca or options["path_token"] is not None or _is_loopback(settings.host)):
        advice = "give --path-token-file here and to the manifests, or --client-ca, or --token-file"
        raise CannotRun(f"anyone who can reach {printable(settings.host)} could hold up the cluster's writes; {advice}")
    start_logging(config)
    with starting_up():
        app = create_webhook(pipeline, kinds, callers=tokens, registry=metrics.registry, **options)
    tls, scrapers = configured_tls(config), tokens or _Anyone()
    with contextlib.ExitStack() as stack:
        reviews, scraped = (stack.enter_context(configured_listener(config, name)) for name in ("port", "metrics_port"))
        port, metrics_port = (each.getsockname()[1] for each in (reviews, scraped))
        # The kubelet has no client certificate, so its probes go to the other port.
        probes = [Route(path, app) for path in ("/healthz", "/readyz")]
        apps: dict[socket.socket, ASGIApp] = {
            reviews: continuing_traces(app),
            scraped: Router(probes, default=metrics_app(metrics, scrapers, scrapers)),
        }
        greeting = printable(f"Serving the webhook on {settings.host} port {port}, and metrics on port {metrics_port}")
        demands = _demanding_certificates(client_ca, port) if client_ca else {}
        stack.enter_context(app)
        run_until_stopped(
            apps, tls.certificate, tls.key, lambda: click.echo(greeting), lambda: False, asyncio.Event(), **demands
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _demanding_certificates(authorities: str, port: int) -> dict[str, Any]:
    """uvicorn's options. Both ports share one TLS context, which checks a certificate only if it is given one."""
    read_authorities(authorities)

    class Protocol(HttpToolsProtocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            if self.server and self.server[1] == port and not transport.get_extra_info("peercert"):
                transport.abort()

    return {"ssl_ca_certs": authorities, "ssl_cert_reqs": ssl.CERT_OPTIONAL, "http": Protocol}
