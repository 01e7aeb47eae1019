"""The stores that docs/guides/your-own-store.md shows keep the contract."""

import contextlib
import types

import psycopg
import pytest

from admission.testing import StoreContract
from tests.test_docs import ROOT, module_of

page = types.ModuleType("page")
exec(module_of(ROOT / "docs/guides/your-own-store.md"), vars(page))

TestDictStore = page.TestDictStore


@pytest.fixture
def connection(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(page.TABLES)
        yield connection


class Host:
    def __init__(self, url, connection):
        self._url, self.list = url, page.JoinedStore(connection).list

    @contextlib.contextmanager
    def transaction(self, namespaces):
        with psycopg.connect(self._url) as own, page.JoinedStore(own).transaction(namespaces) as transaction:
            yield transaction


class TestJoinedStore(StoreContract):
    @pytest.fixture(autouse=True)
    def host(self, postgres_url, connection):
        self._host = Host(postgres_url, connection)

    def open(self, kinds):
        return self._host


def test_a_resource_and_its_outbox_row_land_together_or_not_at_all(connection):
    page.create_and_announce(connection, page.zone)
    other = page.zone.patch({"metadata": {"name": "other"}, "spec": {"domain": "example.org"}})
    connection.execute("ALTER TABLE outbox ADD CHECK (false) NOT VALID")
    with pytest.raises(psycopg.errors.CheckViolation):
        page.create_and_announce(connection, other)
    [kept] = page.JoinedStore(connection).list(page.Zone, "default")
    assert connection.execute("SELECT uid FROM outbox").fetchall() == [(kept.metadata.uid,)]
