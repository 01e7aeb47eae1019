"""What the running webhook and its manifests agree on."""

from api_types._internal import DNS_LABEL
from fault._wording import quote

DEFAULT_NAME = "admission-webhook"
LEASE_SECONDS = 15
HOLD_SECONDS = 65.0
"""Longer than the API server's own limit on a request, which is 60 seconds by default."""


def check_name(name: str) -> None:
    if any(DNS_LABEL.check(name)):
        raise ValueError(f"{quote(name)} must be {DNS_LABEL.meaning}")
