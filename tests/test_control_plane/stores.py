import contextlib
from collections import Counter

from tests.test_core.kinds import Counting


class SmallStore:
    """The least that a user would write. It notes which locks it is asked for."""

    def __init__(self, objects=None):
        self.objects, self.locked = dict(objects or {}), []

    def list(self, kind, namespace):
        return [obj for (k, n, _), obj in self.objects.items() if k is kind and namespace in (None, n)]

    def put(self, obj):
        self.objects[type(obj), obj.metadata.namespace, obj.metadata.name] = obj

    def delete(self, obj):
        del self.objects[type(obj), obj.metadata.namespace, obj.metadata.name]

    @contextlib.contextmanager
    def transaction(self, namespaces):
        self.locked.append(set(namespaces))
        yield (copy := type(self)(self.objects))
        self.objects = copy.objects


class Watched:
    """Counts what is asked of a store's transactions."""

    def __init__(self, store):
        self.store, self.list, self.calls = store, store.list, Counter()

    @contextlib.contextmanager
    def transaction(self, namespaces):
        with self.store.transaction(namespaces) as transaction:
            yield Counting(transaction, self.calls)
