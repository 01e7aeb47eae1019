"""Starting the server: what it serves, to whom, and where."""

import asyncio
import contextlib
import logging
import shlex
import socket
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import click
from prometheus_client import CollectorRegistry

from admission._core import DecisionLog
from admission.cli import _credentials as credentials
from admission.cli._errors import blaming
from admission.cli._from_settings import Wiring, variables, wire
from admission.cli._listening import Tls, configured_listener, configured_tls, configured_tokens, start_logging
from admission.cli._options import Sources
from admission.cli._process import listen, run_until_stopped
from admission.cli._reloads import Reloads, YieldingToReloads
from admission.cli._store import open_configured_store, plane_on, warn_of_unloaded
from admission.cli._tracing import configured_tracing
from admission.cli._workers import Workers, send_metrics
from admission.config import Config, ConfigError
from admission.control_plane import ControlPlane
from admission.files import FileSource
from admission.server import Metrics, create_app, metrics_app
from fault import Invalid
from fault._wording import printable

_log = logging.getLogger("admission.server")


def run_server(sources: Sources, port: int | None = None, pipe: Any = None, retire: Sequence[str] = ()) -> None:
    """A further worker is given the port of the first process, and a pipe to it."""
    reloads, config, metrics = Reloads(), sources.config(), Metrics()
    settings, stopping = config.settings, asyncio.Event()
    if settings.resources and not config.has_default_store:
        raise config.conflict("resources", "store", "exclude each other; serve either files or a store")
    if settings.workers > 1 and not settings.store.startswith("postgres"):
        raise config.conflict("workers", "store", "do not fit: more than one worker needs PostgreSQL")
    tracers, continuing_traces = configured_tracing()
    wiring = wire(config, [metrics] if settings.resources else [metrics, DecisionLog(), *tracers], serves=True)
    with contextlib.ExitStack() as stack:
        source: ControlPlane | FileSource
        if settings.resources:
            source, on_hangup = _file_source(sources, config, wiring, metrics)
        else:
            warn_of_unloaded(store := stack.enter_context(open_configured_store(config, wiring.kinds)))
            source = plane_on(store, wiring, retire)
            on_hangup = lambda: _log.info("there are no files to reload")  # noqa: E731
        admin, tokens = configured_tokens(config)
        tls = configured_tls(config)
        with blaming(config, "plugins"):
            app = create_app(
                source,
                wiring.kinds,
                authenticator=tokens,
                authorizer=tokens,
                max_watches=settings.max_watches,
                stopping=stopping,
            )
        app = continuing_traces(app)
        start_logging(config)
        on_stop: Callable[[], None] = lambda: None  # noqa: E731
        if port:
            apps = {listen(settings.host, port, joining=True): app}
            on_start = partial(send_metrics, pipe, metrics.registry)
        else:
            api, scraped = (stack.enter_context(configured_listener(config, name)) for name in ("port", "metrics_port"))
            on_start = partial(click.echo, _greeting(config, api, scraped, tls, admin))
            if settings.workers > 1:
                on_stop = _start_workers(stack, sources, settings.workers - 1, api, metrics).terminate
            app = YieldingToReloads(app, reloads) if settings.resources else app
            apps = {api: app, scraped: metrics_app(metrics, tokens, tokens)}
        reloads.start(on_hangup)
        run_until_stopped(apps, tls.certificate, tls.key, on_start, lambda: reloads.running, stopping, on_stop)


def _start_workers(
    stack: contextlib.ExitStack, sources: Sources, count: int, api: socket.socket, metrics: Metrics
) -> Workers:
    api.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)  # only now, so that a port in use has been refused
    workers = stack.enter_context(Workers(count, partial(run_server, sources, api.getsockname()[1]), metrics.registry))
    metrics.registry = CollectorRegistry()
    metrics.registry.register(cast(Any, workers))
    return workers


def _file_source(
    sources: Sources, config: Config, wiring: Wiring, metrics: Metrics
) -> tuple[FileSource, Callable[[], None]]:
    """The source, and what reloads it."""
    values, settings = variables(config), config.settings
    with blaming(config, "resources"):
        try:
            source = FileSource(
                settings.resources or "",
                *wiring,
                interpolate=settings.interpolate,
                variables=values,
                log_size=settings.log_size,
            )
        except Invalid as refusal:
            click.echo(refusal.message, err=True)
            sys.exit(1)
    for warning in source.warnings:
        click.echo(str(warning), err=True)

    def reload() -> None:
        try:
            fresh = variables(sources.config())  # a secret in .env may have been rotated
        except ConfigError as error:
            _log.warning("keeping the variables as they were: %s", printable(str(error)))
        else:
            values.clear()
            values.update(fresh)
        report = source.reload()
        metrics.count_reload(report.ok)
        if not report.ok:
            _log.warning("the reload failed; still serving revision %d\n%s", source.revision, report)
        else:
            _log.info("reloaded: revision %d, %d resources%s", source.revision, report.checked, f"\n{report}".rstrip())

    return source, reload


def _greeting(config: Config, api: socket.socket, scraped: socket.socket, tls: Tls, admin: str | None) -> str:
    """Also writes the kubeconfig, unless all that it would hold was configured, and so is known."""
    settings = config.settings
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    origin = f"{'https' if settings.tls else 'http'}://{f'[{host}]' if ':' in host else host}"
    url = f"{origin}:{api.getsockname()[1]}"
    backing = settings.resources or ("PostgreSQL" if settings.store.startswith("postgres") else settings.store)
    lines = [
        f"Serving {settings.name} at {url}, from {backing}",
        f"Metrics at {origin}:{scraped.getsockname()[1]}/metrics",
    ]
    if tls.own_authority or admin not in (None, settings.token):
        with blaming(config, "name"):
            file = (config.state_folder() / "kubeconfig").absolute()
            credentials.write_private(file, credentials.kubeconfig(settings.name, url, tls.own_authority, admin))
        if settings.tls:
            example = "kubectl api-resources" if settings.resources else "kubectl apply -f FILE_OR_FOLDER"
            example += " --token TOKEN_FROM_YOUR_TOKEN_FILE" if admin is None else ""
            lines += ["In another terminal:", f"  export KUBECONFIG={shlex.quote(str(file))}", f"  {example}"]
        else:
            lines.append(f"The token is in {file}. kubectl sends none over plain HTTP.")
    return "\n".join(map(printable, lines))
