from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.kube import running_kube
from tests.needs import need
from tests.postgres import running_postgres

settings.register_profile("quick", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Third-party samples, which may lie beside a checkout but are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    need(folder.is_dir(), "the third-party samples are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def postgres():
    """One server for many tests. A test that stops it starts its own, with `running_postgres`."""
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def kube():
    """One kube-apiserver for many tests, so each keeps to an API group of its own."""
    with running_kube() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.database()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    return f"sqlite:///{tmp_path}/state.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
