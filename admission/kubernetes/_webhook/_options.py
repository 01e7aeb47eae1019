"""What the running webhook and its manifests agree on."""

import re

from api_types._internal import DNS_LABEL
from fault._wording import quote

DEFAULT_NAME = "admission-webhook"
LEASE_SECONDS = 15
HOLD_SECONDS = 65.0
"""Longer than the API server's own limit on a request, which is 60 seconds by default."""


def check_token(token: str) -> None:
    """A Service's path may hold no capitals."""
    if not re.fullmatch(r"[a-z0-9]{32,128}", token):
        raise ValueError("the path token must be 32 to 128 digits and small letters, as from openssl rand -hex 16")


def check_name(name: str) -> None:
    if any(DNS_LABEL.check(name)):
        raise ValueError(f"{quote(name)} must be {DNS_LABEL.meaning}")
