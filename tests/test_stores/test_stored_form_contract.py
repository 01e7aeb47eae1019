import contextlib
import json

import pytest

from admission.stores import open_store
from admission.testing import StoredFormContract


class Documents:
    """A store of a user's own, for one thread."""

    def __init__(self, rows, stored):
        self._rows, self._stored = rows, stored

    def transaction(self, namespaces):
        return contextlib.nullcontext(self)

    def list(self, kind, namespace):
        texts = (text for key, text in self._rows.items() if key[0] == kind.kind and namespace in (None, key[1]))
        return [kind.from_dict(json.loads(text), stored=True) for text in texts]

    def put(self, obj):
        self._rows[obj.kind, obj.metadata.namespace, obj.metadata.name] = json.dumps(obj.to_dict(stored=self._stored))


class TestDocuments(StoredFormContract):
    stored = True

    def open(self, kinds):
        self.rows = {}
        return self.reopen(kinds)

    def reopen(self, kinds):
        return Documents(self.rows, self.stored)


class TestDatabase(StoredFormContract):
    @pytest.fixture(autouse=True)
    def _database(self, database_url):
        self.open = self.reopen = lambda kinds: open_store(database_url, kinds)


@pytest.mark.parametrize("word", ["false_or_empty", "newer_field"])
def test_a_store_that_saves_plain_documents_fails(word):
    (contract := TestDocuments()).stored = False
    with pytest.raises(AssertionError):
        next(getattr(contract, name) for name in dir(contract) if word in name)()
