"""The session is the host's, and may have been used before the write. What it remembers must not reach the rules."""

import pytest

from docs.examples.fastapi_service import writes
from docs.examples.fastapi_service.kinds import MAX_QUEUES, Queue
from docs.examples.fastapi_service.reader import resource
from docs.examples.fastapi_service.tables import QueueRow
from fault import Fault
from tests.test_examples.queues import given, outbox

pytestmark = pytest.mark.anyio


def queue(name, **spec):
    return resource(Queue, "team", name, {"broker": "main"} | spec)


async def refusal(write):
    with pytest.raises(Fault) as raised:
        await write
    return raised.value.code


async def test_a_row_loaded_before_the_lock_does_not_hide_a_cycle(client, sessions):
    await given(client, "a", "b")
    async with sessions() as session:
        loaded = await session.get(QueueRow, ("team", "b"))
        await given(client, "b", deadLetter="a")
        assert loaded.dead_letter is None
        assert await refusal(writes.put(session, queue("a", deadLetter="b"))) == "reference-cycle"


async def test_a_row_loaded_before_the_lock_does_not_stand_in_for_a_deleted_target(client, sessions):
    await given(client, "b")
    async with sessions() as session:
        loaded = await session.get(QueueRow, ("team", "b"))
        await client.delete("/queues/b")
        assert await refusal(writes.put(session, queue("a", deadLetter=loaded.name))) == "reference-not-found"


async def test_a_row_loaded_before_the_lock_does_not_swallow_the_write(client, sessions):
    await given(client, "a", maxLength=1)
    async with sessions.begin() as session:
        loaded = await session.get(QueueRow, ("team", "a"))
        await given(client, "a", maxLength=2)
        await writes.put(session, queue("a", maxLength=loaded.max_length))
    assert (await client.get("/queues/a")).json()["spec"]["maxLength"] == 1


@pytest.mark.filterwarnings("error::sqlalchemy.exc.SAWarning")
async def test_a_row_loaded_before_the_lock_and_since_deleted_is_created_again(client, sessions):
    await given(client, "a")
    async with sessions.begin() as session:
        loaded = await session.get(QueueRow, ("team", "a"))
        await client.delete("/queues/a")
        _, created = await writes.put(session, queue("a", maxLength=loaded.max_length))
    assert created
    assert (await client.get("/queues/a")).status_code == 200


async def test_a_pending_edit_does_not_pass_for_the_old_object(client, sessions):
    await client.put("/brokers/spare", json={"region": "south"})
    await given(client, "a")
    async with sessions() as session:
        (await session.get(QueueRow, ("team", "a"))).broker = "spare"
        assert await refusal(writes.put(session, queue("a", broker="spare"))) == "immutable"


@pytest.mark.parametrize("autoflush", [True, False])
async def test_what_is_admitted_overrides_a_pending_edit(client, sessions, autoflush):
    await given(client, "a", maxLength=1)
    async with sessions(autoflush=autoflush) as session:
        (await session.get(QueueRow, ("team", "a"))).max_length = -1
        await writes.put(session, queue("a", maxLength=2))
        await session.commit()
    assert (await client.get("/queues/a")).json()["spec"]["maxLength"] == 2


async def test_a_pending_row_is_judged_as_a_create_and_is_not_counted(client, sessions):
    await given(client, *(f"q{number}" for number in range(MAX_QUEUES - 1)))
    async with sessions.begin() as session:
        session.add(QueueRow(namespace="team", name="last", broker="main", max_length=1))
        _, created = await writes.put(session, queue("last", maxLength=1))
        assert created
    async with sessions() as session:
        session.add(QueueRow(namespace="team", name="excess", broker="main", max_length=1))
        assert await refusal(writes.put(session, queue("excess"))) == "quota-exceeded"


async def test_writes_in_one_transaction_see_each_other_and_roll_back_together(client, sessions):
    async with sessions() as session:
        await writes.put(session, queue("b"))
        await writes.put(session, queue("a", deadLetter="b"))
        assert await refusal(writes.delete(session, Queue, "team", "b")) == "still-referenced"
        await writes.delete(session, Queue, "team", "a")
        await writes.delete(session, Queue, "team", "b")
        await writes.put(session, queue("c"))
    assert (await client.get("/queues/c")).status_code == 404
    assert await outbox(sessions) == []
