"""How a write gets its locks, and lets go of them whatever happens."""

import contextlib
import gc
import inspect
import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fault
from admission._storage import Turns, deadline_in
from admission.stores import _postgres, open_store
from tests.postgres import pooling
from tests.test_stores.kinds import KINDS, Task, connection_to, names, plane_on, task


def test_threads_get_their_turns_in_the_order_in_which_they_came():
    def take(number):
        with turns.take(deadline_in(20)):
            order.append(number)

    turns, order = Turns(), []
    with ThreadPoolExecutor(5) as threads:
        with turns.take(deadline_in(0)):
            for number in range(5):
                threads.submit(take, number)
                while len(turns._queue) < number + 2:
                    time.sleep(0.001)
            with pytest.raises(fault.Unavailable), turns.take(deadline_in(0)):
                pass
        take(5)
    assert order == [*range(6)]


def test_another_thread_can_roll_a_transaction_back(store):
    (transaction := store.transaction({"team"})).__enter__().put(task("a"))
    with ThreadPoolExecutor(1) as thread:
        assert not thread.submit(transaction.__exit__, KeyError, KeyError(), None).result()
    plane_on(store).create(task("b"))
    assert names(store.list(Task, None)) == ["b"]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning", "ignore::ResourceWarning")
def test_an_interrupt_at_a_call_of_the_store_leaves_no_half_batch_and_no_lock(any_url, store):
    def interrupt(frame, event, argument):
        is_ours = frame.f_globals.get("__name__", "").startswith(
            ("admission.stores", "admission._storage", "contextlib")
        )
        if is_ours and not frame.f_code.co_flags & inspect.CO_GENERATOR and next(calls) == place:
            raise KeyboardInterrupt

    plane, tracer = plane_on(store), sys.gettrace()
    gc.freeze()  # so that each collection is quick
    try:
        for place in itertools.count(step=1 if any_url == "memory:" else 3):
            calls, namespace = itertools.count(), f"n{place}"
            batch = [task("a", "b", namespace=namespace), task("b", namespace=namespace)]
            with contextlib.suppress(KeyboardInterrupt):
                try:
                    sys.settrace(interrupt)
                    plane.apply(batch)
                finally:
                    sys.settrace(tracer)
            gc.collect()
            stored = len(store.list(Task, namespace))
            assert (stored, store.count_referrers(Task, namespace, "spec.links[]", "b")) in ((0, 0), (2, 1))
            plane.create(task("next", namespace=namespace))
            if next(calls) <= place:
                break
    finally:
        gc.unfreeze()
    assert place > 50


@pytest.mark.parametrize(
    ("held", "wanted", "is_free"),
    [
        (["c"], ["a", "b"], True),
        (["b"], ["a", "b"], False),
        ([None], ["a"], False),
        (["c"], ["a", None], False),
        (["c"], [f"n{number}" for number in range(32)], True),
        (["c"], [f"n{number}" for number in range(33)], False),
    ],
)
def test_a_tried_transaction_locks_each_namespace_by_itself_and_never_waits(postgres_url, held, wanted, is_free):
    with open_store(postgres_url, KINDS, lock_timeout=3600) as store:
        refused = contextlib.nullcontext() if is_free else pytest.raises(fault.Unavailable, match="held the lock")
        with store.transaction(held), refused, store.try_transaction(wanted) as transaction:
            transaction.put(task("a", namespace=wanted[0]))
            with pytest.raises(fault.Unavailable, match="held the lock"), store.try_transaction(wanted[-1:]):
                pass
        assert store.count(Task, None) == is_free
        with store.try_transaction([None]):
            assert store.lock_timeout == 3600


@pytest.mark.parametrize("pooled", [False, True])
def test_postgres_frees_the_locks_of_a_replica_that_has_gone_silent(postgres, postgres_url, pooled, monkeypatch):
    assert _postgres._SILENCE_MS < 60_000
    monkeypatch.setattr(_postgres, "_SETTINGS", _postgres._SETTINGS.replace(str(_postgres._SILENCE_MS), "500"))
    with (
        pooling(postgres, postgres_url) if pooled else contextlib.nullcontext(postgres_url) as url,
        open_store(url, KINDS) as silent,
        open_store(postgres_url, KINDS) as other,
    ):
        (transaction := silent.transaction({"team"})).__enter__()
        plane_on(other).create(task("a"))
        with pytest.raises(fault.Unavailable):
            transaction.__exit__(None, None, None)


def test_the_first_write_after_the_database_is_writable_again_works(postgres_url):
    open_store(postgres_url, KINDS).close()
    with connection_to(postgres_url) as admin:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = on")
        with open_store(postgres_url, KINDS) as store:
            with pytest.raises(fault.Unavailable, match="read-only"):
                plane_on(store).create(task("a"))
            admin.execute(f"ALTER DATABASE {admin.info.dbname} RESET default_transaction_read_only")
            plane_on(store).create(task("a"))


def test_of_two_writes_that_deadlock_on_values_one_can_try_again(postgres_url):
    def write(namespace, values):
        with store.transaction({namespace}) as transaction:
            for value in values:
                transaction.lock_values([value])
                transaction.list(Task, namespace)
                if value == values[0]:
                    both.wait(20)

    both = threading.Barrier(2)
    with open_store(f"{postgres_url}?options=-cdeadlock_timeout%3D50", KINDS) as store, ThreadPoolExecutor(2) as pool:
        ends = [each.exception() for each in [pool.submit(write, "a", "xy"), pool.submit(write, "b", "yx")]]
    assert [(type(each), each.code) for each in ends if each] == [(fault.Unavailable, "deadlock")]
