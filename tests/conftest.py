from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.needs import need

settings.register_profile("quick", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Third-party samples, which may lie beside a checkout but are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    need(folder.is_dir(), "the third-party samples are not beside this checkout")
    return folder
