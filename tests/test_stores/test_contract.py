import collections
import contextlib
import itertools
import subprocess
import sys
import threading

import pytest

from admission import Event
from admission.stores import open_store
from admission.testing import ChangeLogContract, StoreContract
from tests.test_stores.custom import ListOnlyStore, Objects

TESTS = [name for name in vars(StoreContract) if name.startswith("test_")]
RACES = [name for name in TESTS if "racing" in name]


class Quick(StoreContract):
    patience = 0.05


class TestMemory(Quick, ChangeLogContract):
    def open(self, kinds):
        return open_store("memory:", kinds)


class TestDatabase(Quick, ChangeLogContract):
    @pytest.fixture(autouse=True)
    def _database(self, database_url):
        self.url = database_url

    def open(self, kinds):
        return open_store(self.url, kinds)


class TestListOnly(Quick):
    def open(self, kinds):
        return ListOnlyStore()


class TestTurningWritersAway(Quick):
    def open(self, kinds):
        return open_store("memory:", kinds, lock_timeout=0)


class NoLocks(ListOnlyStore):
    def locks(self, namespaces):
        return contextlib.nullcontext()


class NoClusterLock(ListOnlyStore):
    def __init__(self):
        super().__init__()
        self._locks = collections.defaultdict(threading.Lock)

    def locks(self, namespaces):
        return self._locks[frozenset(namespaces)]


class SnapshotBeforeTheLock(ListOnlyStore):
    @contextlib.contextmanager
    def transaction(self, namespaces):
        snapshot = self.objects
        with super().transaction(namespaces) as transaction:
            transaction.objects = snapshot
            yield transaction


class IgnoresNone(ListOnlyStore):
    def list(self, kind, namespace):
        return [obj for obj in super().list(kind, namespace) if obj.metadata.namespace == namespace]


class WritesInPlace(ListOnlyStore):
    @contextlib.contextmanager
    def transaction(self, namespaces):
        with self.locks(namespaces):
            transaction = Objects({})
            transaction.changes = self.objects
            yield transaction


class DropsNul(ListOnlyStore):
    def list(self, kind, namespace):
        return [o.patch({"spec": {"note": o.spec.note.replace("\0", "")}}) for o in super().list(kind, namespace)]


class CountsEveryNamespace(ListOnlyStore):
    def count(self, kind, namespace):
        return len(self.list(kind, None))


class GetsFromAnyNamespace(ListOnlyStore):
    def get(self, kind, namespace, name):
        return next((obj for obj in self.list(kind, None) if obj.metadata.name == name), None)


class FindsNoReferrers(ListOnlyStore):
    def referrers(self, kind, namespace, path, value):
        return []


class PagesOutOfOrder(ListOnlyStore):
    def page(self, kind, namespace, after, limit):
        return self.list(kind, namespace)[:limit]


def named(*words):
    return [name for name in TESTS if any(word in name for word in words)]


FLAWS = {
    NoLocks: RACES,
    SnapshotBeforeTheLock: named("cycle", "lose_an_update"),
    NoClusterLock: named("cluster_scope", "a_set"),
    IgnoresNone: named("a_list"),
    WritesInPlace: named("rolls_everything_back", "before_its_commit"),
    DropsNul: named("any_string"),
    CountsEveryNamespace: named("a_list"),
    GetsFromAnyNamespace: named("a_list"),
    FindsNoReferrers: named("a_list"),
    PagesOutOfOrder: named("a_list"),
}


@pytest.mark.parametrize(("flawed", "test"), [(flawed, test) for flawed, tests in FLAWS.items() for test in tests])
def test_a_flawed_store_fails_the_contract(flawed, test):
    class Contract(StoreContract):
        def open(self, kinds):
            return flawed()

    with pytest.raises(AssertionError):
        getattr(Contract(), test)()


def test_the_contract_imports_no_test_framework():
    code = "import sys, admission.testing; sys.exit(bool({'pytest', 'unittest'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


class NumberingEarly(ListOnlyStore):
    """Takes a version from a sequence at each put, and lets namespaces commit side by side."""

    def __init__(self):
        super().__init__()
        self.events, self.sequence, self.change_log = [], itertools.count(1), self

    def version(self):
        return max((int(each.object.metadata.resource_version) for each in self.events), default=0)

    def read(self, kinds, after, limit):
        return [each for each in self.events if int(each.object.metadata.resource_version) > after], self.version()

    @contextlib.contextmanager
    def transaction(self, namespaces):
        events, transaction = [], Objects(self.objects)
        transaction.assign_versions = dict
        transaction.put = lambda obj: events.append(
            Event("ADDED", obj.patch({"metadata": {"resourceVersion": str(next(self.sequence))}}))
        )
        yield transaction
        self.events += events


def test_the_log_contract_catches_a_plain_sequence():
    contract = ChangeLogContract()
    contract.open = lambda kinds: NumberingEarly()
    with pytest.raises(AssertionError, match="across a reconnect"):
        contract.test_a_watcher_never_passes_a_write_that_is_still_in_flight()
