"""A watcher that resumes from its last version sees every change once, whatever happens to the servers."""

import contextlib
import itertools
import json
import threading

import httpx
import pytest

from tests.postgres import running_postgres
from tests.test_server.process import MERGE, at, eventually, named, serving, version_of

PATH = at("functions") + "/f"
pytestmark = pytest.mark.slow


class Traffic:
    """Two writers raise the generation of one object, while a watcher follows it."""

    def __init__(self, server):
        self.write_to = self.watch_at = server
        self.version = version_of(server.admin.post(at("functions"), json=named("f")).json())
        self.events, self._numbers = [], itertools.count()
        self._writing, self._watching = threading.Event(), threading.Event()

    def __enter__(self):
        jobs = [(self._write, self._writing), (self._write, self._writing), (self._watch, self._watching)]
        self._threads = [threading.Thread(target=self._repeat, args=job, daemon=True) for job in jobs]
        for each in self._threads:
            each.start()
        return self

    def __exit__(self, *exception):
        self._writing.set()
        self._watching.set()

    def _repeat(self, job, done):
        while not done.wait(0.01):
            with contextlib.suppress(httpx.HTTPError, RuntimeError):  # the latter is a client that has been closed
                job()

    def _write(self):
        self.write_to.admin.patch(PATH, json={"spec": {"image": f"i{next(self._numbers)}"}}, headers=MERGE)

    def _watch(self):
        query = {"watch": 1, "resourceVersion": self.version, "allowWatchBookmarks": 1}
        with self.watch_at.admin.stream("GET", at("functions"), params=query) as response:
            for event in map(json.loads, response.raise_for_status().iter_lines()):
                self.events += [event] if event["type"] != "BOOKMARK" else []
                self.version = event["object"]["metadata"].get("resourceVersion", self.version)

    def flows(self):
        seen = len(self.events)
        eventually(lambda: len(self.events) > seen + 10)

    def assert_nothing_was_missed(self):
        self._writing.set()
        for each in self._threads[:2]:
            each.join()
        last = self.write_to.admin.get(PATH).json()
        eventually(lambda: self.events[-1]["object"] == last)
        seen = [(each["type"], each["object"]["metadata"].get("generation")) for each in self.events]
        assert seen == [("MODIFIED", each) for each in range(2, last["metadata"]["generation"] + 1)]


def test_when_the_server_is_killed(tmp_path):
    with serving(tmp_path) as first, Traffic(first) as traffic:
        traffic.flows()
        first.process.kill()
        with serving(tmp_path) as second:
            traffic.write_to = second
            before = second.admin.get(PATH).json()
            eventually(lambda: second.admin.get(PATH).json() != before)
            traffic.watch_at = second
            traffic.flows()
            traffic.assert_nothing_was_missed()


def test_when_postgres_restarts_and_when_the_watcher_moves_to_another_replica(tmp_path_factory):
    with running_postgres() as database, contextlib.ExitStack() as stack:
        settings = {"ADMISSION_STORE": database.database(), "ADMISSION_LOCK_TIMEOUT": "1"}
        one, two = (stack.enter_context(serving(tmp_path_factory.mktemp("replica"), **settings)) for _ in range(2))
        traffic = stack.enter_context(Traffic(one))
        traffic.write_to = two
        traffic.flows()

        database.stop()
        eventually(lambda: "ERROR admission.server" in one.log)  # so its watch has met the outage
        database.start()
        traffic.flows()

        traffic.watch_at = two
        one.process.kill()
        traffic.flows()
        traffic.assert_nothing_was_missed()
