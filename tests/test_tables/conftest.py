import pytest
import sqlalchemy as sa


@pytest.fixture
def engine(database_url):
    engine = sa.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    if engine.name == "sqlite":
        sa.event.listen(engine, "connect", _configure_sqlite)
    yield engine
    engine.dispose()


def _configure_sqlite(connection, _):
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")
