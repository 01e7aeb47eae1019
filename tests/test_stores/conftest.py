import pytest

from admission.stores import open_store
from tests.releases import ATTRS, PYDANTIC, Processes
from tests.test_stores.kinds import KINDS


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def any_url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return "memory:" if request.param == "memory" else f"sqlite:///{tmp_path}/state.db"


@pytest.fixture
def store(any_url):
    with open_store(any_url, KINDS, lock_timeout=0.2) as opened:
        yield opened


@pytest.fixture(
    params=[(ATTRS, "sqlite"), (PYDANTIC, "sqlite"), (ATTRS, "postgres")], ids=lambda p: f"{p[0][0]}-{p[1]}"
)
def setting(request, tmp_path):
    """How a kind is written has no bearing on the SQL, so not every pair is tried."""
    source, database = request.param
    return source, f"sqlite:///{tmp_path}/state.db" if database == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def source(setting):
    return setting[0]


@pytest.fixture
def start(setting):
    with Processes(setting[1]) as processes:
        yield processes
