"""The stores that docs/guides/write-a-store.md shows keep the contract."""

import types

import psycopg
import pytest

from admission import pipeline_for
from admission.testing import StoredFormContract
from api_types import Metadata
from docs.examples.dns.zones import Zone, ZoneSpec, admissions, kinds
from tests.test_docs import ROOT, blocks

page = types.ModuleType("page")
exec("".join(block["body"] for block in blocks(ROOT / "docs/guides/write-a-store.md", "python")), vars(page))

TestTableStore = page.TestTableStore


@pytest.fixture(autouse=True)
def database(postgres_url, monkeypatch):
    monkeypatch.setenv("TEST_DATABASE_URL", postgres_url)


class TestStoredForm(StoredFormContract):
    def open(self, kinds):
        self._store = TestTableStore().open(kinds)
        return self._store

    def reopen(self, kinds):
        return self._store


def test_an_object_and_its_outbox_row_land_together_or_not_at_all(postgres_url):
    pipeline = pipeline_for(kinds, admissions)
    first, second = (Zone(metadata=Metadata(name=name), spec=ZoneSpec(domain=f"example.{name}")) for name in "ab")
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"{page.TABLE}; CREATE TABLE outbox (uid text)")
        page.create_and_announce(connection, pipeline, first)
        connection.execute("ALTER TABLE outbox ADD CHECK (false) NOT VALID")
        with pytest.raises(psycopg.errors.CheckViolation):
            page.create_and_announce(connection, pipeline, second)
        [kept] = page.Rows(connection).list(Zone, "default")
        assert connection.execute("SELECT uid FROM outbox").fetchall() == [(kept.metadata.uid,)]
