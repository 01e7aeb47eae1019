import contextlib

import pytest
import sqlalchemy as sa

from admission import pipeline_for
from admission.sqlalchemy import guard
from tests.test_tables import dns, naive
from tests.test_tables.dns import Records, Zones


@pytest.fixture
def engine(database_url):
    engine = sa.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    if engine.name == "sqlite":
        sa.event.listen(engine, "connect", _configure_sqlite)
    yield engine
    engine.dispose()


@pytest.fixture
def heard():
    return []


@pytest.fixture
def guard_with(engine, heard):
    with engine.begin() as connection:
        dns.create_tables(connection)
    usual = [each.admission for each in naive.pipeline(Zones, Records).stages]
    with contextlib.ExitStack() as stack:
        yield lambda *own: stack.enter_context(
            guard(engine, pipeline_for([Zones, Records], own or usual, observers=[heard.append]))
        )


def _configure_sqlite(connection, _):
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")
