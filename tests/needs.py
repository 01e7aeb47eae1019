import os

import pytest


def need(available, reason):
    """Skip for a user who lacks something, but never under CI."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return available
