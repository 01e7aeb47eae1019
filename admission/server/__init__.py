"""A control plane over HTTP, in the resource conventions of Kubernetes. It needs the `server` extra."""

from admission.server._access import Access, Authenticator, Authorizer
from admission.server._app import create_app, metrics_app as metrics_app
from admission.server._metrics import Metrics
from admission.server._tokens import Token, Tokens

__all__ = ["Access", "Authenticator", "Authorizer", "Metrics", "Token", "Tokens", "create_app"]
