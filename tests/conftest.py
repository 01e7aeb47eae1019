import gc
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from api_types import Resource
from tests.kube import running_kube
from tests.postgres import running_postgres

settings.register_profile("quick", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("quick")
gc.set_threshold(50_000)  # by default, looking for garbage takes a good part of the run


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give each file to one worker, so that its servers start once, and hand out first what takes long.

    The files that start a kube-apiserver share a worker. Any other slow test may go to any.
    """
    with_kube = {item.path for item in items if "kube" in item.fixturenames}
    alone = {item for item in items if item.get_closest_marker("slow") and item.path not in with_kube}
    for item in items:
        if item not in alone and item.get_closest_marker("xdist_group") is None:
            item.add_marker(pytest.mark.xdist_group("kube" if item.path in with_kube else str(item.path)))
    items.sort(key=lambda item: (item.path not in with_kube, item not in alone))


def pytest_collection_finish():
    gc.freeze()  # so that a test which collects garbage need not search every library


def _truth(obj):
    """A kind may have `__len__`, so the library must tell a missing object by `is None`. Every test checks that."""
    caller = sys._getframe(1).f_globals["__name__"]
    if caller.partition(".")[0] in ("admission", "api_types"):
        pytest.fail(f"{caller} tests an object for truth, in line {sys._getframe(1).f_lineno}")
    return not hasattr(obj, "__len__") or len(obj) > 0


Resource.__bool__ = _truth


@pytest.fixture(scope="session")
def shared():
    """Third-party samples, which may lie beside a checkout but are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the third-party samples are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def postgres():
    """One server for many tests. A test that stops it starts its own, with `running_postgres`."""
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def kube():
    """One kube-apiserver for the tests of a file. Even an idle one is too busy to keep for longer."""
    with running_kube() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    yield (url := postgres.database())
    postgres.drop(url)


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    return f"sqlite:///{tmp_path}/state.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
