"""A store that was opened before a fork works in the parent and in the children."""

import asyncio
import contextlib
import gc
import itertools
import multiprocessing
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

import fault
from admission import ControlPlane, pipeline_for, rules
from admission.stores import open_store
from tests.test_stores.kinds import KINDS, Task, connection_to, names, plane_on, task

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


@contextlib.contextmanager
def child(work, *arguments):
    (process := FORK.Process(target=work, args=arguments)).start()
    try:
        yield
        process.join(30)
        assert process.exitcode == 0
    finally:
        process.kill()


def test_the_parent_and_its_children_each_read_write_and_watch(database_url):
    def work(namespace):
        with contextlib.closing(plane.watch(Task, namespace, timeout=20)) as events:
            for name in "abcde":
                created = plane.create(task(name, namespace=namespace))
                assert plane.get(Task, namespace, name) == next(events).object == created

    with open_store(database_url, KINDS) as store:
        everything = (plane := plane_on(store)).watch(Task, timeout=20)
        work("before")
        with child(work, "one"), child(work, "two"):
            work("parent")
        assert len([*itertools.islice(everything, 20)]) == store.count(Task, None) == 20
        everything.close()


def test_a_child_keeps_its_writes_after_the_parent_has_closed_the_store(database_url):
    def work():
        started.wait(20)
        plane.create(task("b"))
        started.wait(20)
        started.wait(20)
        plane.create(task("c"))

    started = FORK.Barrier(2)
    (plane := plane_on(store := open_store(database_url, KINDS))).create(task("a"))
    with child(work):
        started.wait(20)
        started.wait(20)
        store.close()
        open_store(database_url, KINDS).close()
        started.wait(20)
    with open_store(database_url, KINDS) as store:
        assert names(store.list(Task, None)) == ["a", "b", "c"]


def test_a_fork_leaves_an_open_transaction_to_the_parent(any_url):
    def work():
        with pytest.raises(fault.Fault) if any_url != "memory:" else contextlib.nullcontext():
            transaction.__exit__(None, None, None)
        gc.collect()
        forked.set()
        plane.create(task("child"))
        store.close()

    forked = FORK.Event()
    with open_store(any_url, KINDS) as store:
        plane, transaction = plane_on(store), store.transaction({"default"})
        (rows := transaction.__enter__()).put(
            task("parent", namespace="default", extra="x" * 3_000_000)
        )  # past the cache
        assert rows.count(Task, None) == 1
        with child(work):
            assert forked.wait(20)
            assert store.count(Task, None) == 0
            transaction.__exit__(None, None, None)
        assert names(store.list(Task, None)) == (["parent"] if any_url == "memory:" else ["child", "parent"])


def test_children_that_are_forked_while_other_threads_write_can_write(any_url):
    def write_until_done(prefix):
        number = 0
        while not done.wait(0.001):
            plane.apply([task(f"{prefix}{number}-a", f"{prefix}{number}-b"), task(f"{prefix}{number}-b")])
            number += 1
        return number

    def work(number):
        plane.apply([task(f"child{number}-a"), task(f"child{number}-b")])
        assert store.count(Task, None) % 2 == 0

    done = threading.Event()
    with open_store(any_url, KINDS) as store, ThreadPoolExecutor(2) as threads:
        plane = plane_on(store)
        writers = [threads.submit(write_until_done, prefix) for prefix in "xy"]
        try:
            for number in range(8):
                # Not from multiprocessing, whose child would wait at its exit for this pool's threads.
                if not (process := os.fork()):
                    try:
                        work(number)
                        os._exit(0)
                    finally:
                        os._exit(1)
                assert os.waitpid(process, 0)[1] == 0
        finally:
            done.set()
        batches = sum(each.result() for each in writers) + (0 if any_url == "memory:" else 8)
        assert len(store.list(Task, None)) == 2 * batches
    if any_url.startswith("sqlite"):
        with connection_to(any_url) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_an_async_remote_rule_runs_in_a_child():
    @rules.validator(Task, remote=True)
    async def ask(request):
        await asyncio.sleep(0)
        asked.append(os.getpid())

    def work(name):
        plane.create(task(name))
        assert asked[-1] == os.getpid()

    asked, plane = [], ControlPlane(open_store("memory:", KINDS), pipeline_for(KINDS, [ask]))
    work("before")
    with child(work, "child"):
        work("parent")


def test_gunicorn_with_preload_serves_from_two_workers(database_url):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(4) as threads:
        origin, answers = f"http://127.0.0.1:{listener.getsockname()[1]}", {}
        options = ["--preload", "--workers=2", f"--bind=fd://{listener.fileno()}", "--no-control-socket"]
        with (
            subprocess.Popen(
                [sys.executable, "-m", "gunicorn", *options, "tests.test_stores.preloaded:app"],
                cwd=Path(__file__).parents[2],
                env=os.environ | {"STORE": database_url},
                pass_fds=[listener.fileno()],
            ) as server,
            httpx.Client(base_url=origin, timeout=30, trust_env=False) as client,
        ):
            try:
                while len({each["process"] for each in answers.values()}) < 2:
                    assert len(answers) < 1000
                    asked = [f"n{len(answers) + number}" for number in range(20)]
                    answers.update(zip(asked, threads.map(lambda each: client.get(each).json(), asked), strict=True))
            finally:
                server.terminate()
    assert all(answer["seen"] == [namespace] for namespace, answer in answers.items())
    with open_store(database_url, KINDS) as store:
        assert {each.metadata.namespace for each in store.list(Task, None)} == {"master", *answers}
