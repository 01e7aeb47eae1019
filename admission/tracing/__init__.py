"""Writes as OpenTelemetry spans."""

try:
    from admission.tracing._spans import Tracing
except ImportError as error:
    raise ImportError("tracing needs the tracing extra: pip install '.[tracing]'", name=error.name) from None

__all__ = ["Tracing"]
