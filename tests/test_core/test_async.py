import asyncio
import contextlib
import contextvars
import threading

import pytest

from admission import Pipeline, Request, builtin, rules
from api_types.v1alpha1 import KVStore
from fault import Conflict, Internal, Invalid
from tests.objects import ListOnly, make
from tests.test_core.kinds import KINDS, Broker, checking, codes, queue, reads_brokers

TENANT = contextvars.ContextVar("tenant")


class AsyncStore(ListOnly):
    async def list(self, kind, namespace):
        await asyncio.sleep(0)
        return super().list(kind, namespace)


def test_an_async_store_gives_the_same_verdicts():
    pipeline, store = Pipeline(rules.integrity(KINDS)), AsyncStore(make(Broker, "main"))
    good, bad = (Request.create(queue(broker=name), store=store) for name in ("main", "gone"))
    assert asyncio.run(pipeline.admit_async(good)) is good.object
    assert codes(asyncio.run(pipeline.review_async(bad)).denials) == ["reference-not-found"]
    with pytest.raises(Invalid):
        asyncio.run(pipeline.admit_async(bad))


def test_an_async_prober_is_awaited_and_never_taken_for_an_answer():
    class Prober:
        async def has_any(self, prefix):
            return prefix == "team/full/"

    pipeline = Pipeline([builtin.KVStoreDeletionProtection(Prober())])
    full, empty = (Request.delete(make(KVStore, name), store=ListOnly()) for name in ("full", "empty"))
    assert asyncio.run(pipeline.admit_async(empty)) is None
    with pytest.raises(Conflict):
        asyncio.run(pipeline.admit_async(full))
    assert codes(pipeline.review(empty).denials) == ["needs-async"]


def test_plain_admit_refuses_an_async_store():
    with pytest.raises(Internal, match="admit_async"):
        Pipeline([reads_brokers]).admit(Request.create(queue(), store=AsyncStore()))


def test_rules_run_on_a_thread_with_the_callers_context_and_awaitables_on_the_callers_loop():
    seen = {}

    async def where():
        return asyncio.get_running_loop(), TENANT.get()

    def validate(request):
        seen.update(thread=threading.current_thread(), tenant=TENANT.get(), awaited=request.wait(where()))

    async def main():
        TENANT.set("acme")
        await Pipeline([checking(validate)]).admit_async(Request.create(queue()))
        return await where()

    assert asyncio.run(main()) == seen["awaited"]
    assert seen["tenant"] == "acme"
    assert seen["thread"] is not threading.current_thread()


def test_a_failing_async_store_is_internal_with_its_cause():
    class Store:
        async def list(self, kind, namespace):
            raise TimeoutError

    with pytest.raises(Internal) as caught:
        asyncio.run(Pipeline([reads_brokers]).admit_async(Request.create(queue(), store=Store())))
    assert isinstance(caught.value.__cause__, TimeoutError)


def test_many_calls_at_once_leave_the_loops_own_threads_to_the_store():
    async def main():
        everyone = asyncio.Barrier(32)

        class Store:
            async def list(self, kind, namespace):
                await everyone.wait()
                return await asyncio.to_thread(list)

        pipeline, request = Pipeline([reads_brokers]), Request.create(queue(), store=Store())
        return await asyncio.wait_for(asyncio.gather(*(pipeline.review_async(request) for _ in range(96))), 60)

    assert [review.allowed for review in asyncio.run(main())] == [True] * 96


@pytest.mark.parametrize("swallowed", [(), Exception, BaseException])
def test_cancelling_stops_the_read_in_flight_and_all_further_reads_and_rules(swallowed):
    events, workers, reading = [], [], asyncio.Event()

    class Store:
        async def get(self, kind, namespace, name):
            events.append("read")
            reading.set()
            try:
                await asyncio.Event().wait()
            finally:
                events.append("stopped")

    def stubborn(request):
        workers.append(threading.current_thread())
        for name in "abc":
            with contextlib.suppress(swallowed):
                request.store.get(Broker, "team", name)

    async def main():
        pipeline = Pipeline([checking(stubborn), checking(events.append, "later")])
        task = asyncio.create_task(pipeline.admit_async(Request.create(queue(), store=Store())))
        await reading.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert events == ["read", "stopped"]
        await asyncio.to_thread(workers[0].join, 30)

    asyncio.run(main())
    assert (events, workers[0].is_alive()) == (["read", "stopped"], False)


def test_a_rule_that_outlives_its_loop_reads_no_more_even_from_a_plain_store():
    started, resume, workers, reads = threading.Event(), threading.Event(), [], []

    class Store:
        def list(self, kind, namespace):
            reads.append(kind)

    def slow(request):
        workers.append(threading.current_thread())
        started.set()
        resume.wait(30)
        request.store.list(Broker, "team")

    async def main():
        task = asyncio.create_task(Pipeline([checking(slow)]).admit_async(Request.create(queue(), store=Store())))
        await asyncio.to_thread(started.wait, 30)
        task.cancel()

    asyncio.run(main())
    resume.set()
    workers[0].join(30)
    assert (reads, workers[0].is_alive()) == ([], False)
