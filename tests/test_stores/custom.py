"""Stores as a user might write them."""

import contextlib
import threading


class Objects:
    def __init__(self, objects):
        self.objects, self.changes = objects, {}

    def list(self, kind, namespace):
        current = (self.objects | self.changes).items()
        return [obj for key, obj in current if obj and key[0] is kind and namespace in (None, key[1])]

    def put(self, obj):
        self.changes[type(obj), obj.metadata.namespace, obj.metadata.name] = obj

    def delete(self, obj):
        self.changes[type(obj), obj.metadata.namespace, obj.metadata.name] = None


class ListOnlyStore:
    """The least that a store can be."""

    def __init__(self):
        self.objects, self._lock = {}, threading.Lock()

    def list(self, kind, namespace):
        return Objects(self.objects).list(kind, namespace)

    def locks(self, namespaces):
        return self._lock

    @contextlib.contextmanager
    def transaction(self, namespaces):
        with self.locks(namespaces):
            yield (transaction := Objects(self.objects))
            self.objects = self.objects | transaction.changes
