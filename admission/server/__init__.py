"""Serve a control plane over HTTP, following the API conventions of Kubernetes. It needs the `server` extra."""

try:
    from admission.server._access import Access, Authenticator, Authorizer, Guard as Guard
    from admission.server._app import Endpoint as Endpoint, create_app, metrics_app as metrics_app
    from admission.server._bodies import read_body as read_body
    from admission.server._metrics import Metrics
    from admission.server._responses import (
        json_response as json_response,
        status_of as status_of,
        warning_texts as warning_texts,
    )
    from admission.server._tokens import Token, Tokens
except ImportError as error:
    raise ImportError("serving needs the server extra: pip install '.[server]'", name=error.name) from None

__all__ = ["Access", "Authenticator", "Authorizer", "Metrics", "Token", "Tokens", "create_app"]
