import contextlib

import httpx
import pytest
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

from docs.examples.fastapi_service.app import create_app


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def service_url(postgres_url, monkeypatch):
    url = postgres_url.replace("postgresql://", "postgresql+psycopg://")
    monkeypatch.setenv("DATABASE_URL", url)
    return url


@contextlib.asynccontextmanager
async def replica():
    app = create_app()
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1/namespaces/team")
    async with app.router.lifespan_context(app), client:
        yield client


@pytest.fixture
async def client(service_url):
    """A client of the service, in a namespace that has the broker `main`."""
    async with replica() as client:
        (await client.put("/brokers/main", json={"region": "north"})).raise_for_status()
        yield client


@pytest.fixture
async def other_client(client):
    """A client of a second replica, which shares only the database."""
    async with replica() as other:
        yield other


@pytest.fixture
async def sessions(service_url):
    engine = create_async_engine(service_url)
    yield async_sessionmaker(engine)
    await engine.dispose()
