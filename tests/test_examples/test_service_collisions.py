"""Two replicas, each with a write that is fine alone. Neither can commit until both have got as far as they can."""

import asyncio

import pytest
from sqlalchemy import text

from docs.examples.fastapi_service import writes
from docs.examples.fastapi_service.kinds import MAX_QUEUES
from tests.test_examples.queues import given, outbox, put

pytestmark = pytest.mark.anyio

WAITING = text(
    "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database"
    " WHERE NOT granted AND datname = current_database()"
)


async def collide(sessions, *requests):
    tasks = []
    async with asyncio.timeout(30), sessions.begin() as gate:
        await gate.execute(text("LOCK TABLE outbox"))
        for request in requests:
            tasks.append(asyncio.create_task(request))
            while await gate.scalar(WAITING) < len(tasks):
                await asyncio.sleep(0.005)
    return await asyncio.gather(*tasks)


COLLISIONS = {
    "reference-cycle": lambda one, two: (put(one, "q0", deadLetter="q1"), put(two, "q1", deadLetter="q0")),
    "reference-not-found": lambda one, two: (one.delete("/queues/q1"), put(two, "q0", deadLetter="q1")),
    "still-referenced": lambda one, two: (put(one, "q0", deadLetter="q1"), two.delete("/queues/q1")),
    "quota-exceeded": lambda one, two: (put(one, "last"), put(two, "excess")),
}


@pytest.fixture
async def one_slot_left(client):
    await given(client, *(f"q{number}" for number in range(MAX_QUEUES - 1)))


@pytest.mark.parametrize("code", COLLISIONS)
async def test_of_two_colliding_writes_exactly_one_wins(client, other_client, sessions, one_slot_left, code):
    before = await outbox(sessions)
    first, second = await collide(sessions, *COLLISIONS[code](client, other_client))
    assert first.is_success
    assert second.json()["code"] == code
    assert len(await outbox(sessions)) == len(before) + 1


@pytest.mark.parametrize("code", COLLISIONS)
async def test_without_the_lock_both_would_win(client, other_client, sessions, one_slot_left, code, monkeypatch):
    monkeypatch.setattr(writes, "lock_postgres_async", lambda *_: asyncio.sleep(0))
    responses = await collide(sessions, *COLLISIONS[code](client, other_client))
    assert [response.is_success for response in responses] == [True, True]
