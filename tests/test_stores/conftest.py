import pytest

from admission.stores import open_store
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
