"""Traces of the server and the webhook, if OpenTelemetry's own variables ask for them."""

import os
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from typing import Any

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from admission._core import Review
from admission.cli._options import warn
from fault._wording import quote

_PACKAGES = "pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http"


def configured_tracing() -> tuple[Sequence[Callable[[Review[Any]], object]], Callable[[ASGIApp], ASGIApp]]:
    """The observers, and what makes an app continue its callers' traces.

    A cluster may set the variables in every pod, so a missing package does not stop the process.
    """
    if not (names := _exporter_names()):
        return (), lambda app: app
    installed = {each.name: each for each in entry_points(group="opentelemetry_traces_exporter")}
    if missing := [each for each in names if each not in installed]:
        warn(f"no traces are sent, since the exporter {quote(missing[0])} is not installed; for OTLP: {_PACKAGES}")
        return (), lambda app: app
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    from admission.tracing import Tracing

    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):  # else opentelemetry-instrument has set it
        trace.set_tracer_provider(provider := TracerProvider())
        for name in names:
            provider.add_span_processor(BatchSpanProcessor(installed[name].load()()))
    return [Tracing()], _continuing


def _exporter_names() -> list[str]:
    """As their entry points are called."""

    def otlp(setting: str) -> str | None:
        return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{setting}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{setting}")

    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return []
    asked = os.environ.get("OTEL_TRACES_EXPORTER") or ("otlp" if otlp("ENDPOINT") else "")
    by_protocol = "otlp_proto_grpc" if otlp("PROTOCOL") == "grpc" else "otlp_proto_http"
    return [by_protocol if name == "otlp" else name for name in asked.replace(",", " ").split() if name != "none"]


def _continuing(app: ASGIApp) -> ASGIApp:
    from opentelemetry import context, propagate

    async def traced(scope: Scope, receive: Receive, send: Send) -> None:
        token = context.attach(propagate.extract(Headers(scope=scope)))
        try:
            await app(scope, receive, send)
        finally:
            context.detach(token)

    return traced
