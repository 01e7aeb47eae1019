from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Self

from admission._storage import LOG_SIZE, SortKey, StoredKinds, Transaction, as_name
from api_types import Resource
from api_types._internal import R, key_of, kind_info, readable
from fault import Fault, Internal

_LONGEST_WAIT, _LONGEST_LOG = 86_400, 1_000_000_000


class Migrated(NamedTuple):
    """What `migrate` did with one stored object, or would do."""

    kind: type[Resource]
    namespace: str | None
    name: str
    outcome: Literal["current", "rewritten", "unreadable"]
    unknown: Sequence[str] = ()
    """The paths of the stored fields that the class lacks, with `[]` for any item of a list."""
    fault: Fault | None = None
    """Why the object is unreadable, if it is."""


class BuiltinReads:
    """Every read of a bundled store or of one of its transactions. It raises for a row that does not decode."""

    with_stubs: Any
    """The same reads, which give a stub for such a row."""
    indexes_items = True

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        found: R | None = self.with_stubs.get(kind, as_name(namespace), as_name(name))
        return None if found is None else readable(found)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        return [*map(readable, self.with_stubs.list(kind, as_name(namespace)))]

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        return [*map(readable, self.with_stubs.page(kind, as_name(namespace), after, limit))]

    def count(self, kind: type[R], namespace: str | None) -> int:
        return int(self.with_stubs.count(kind, as_name(namespace)))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: object) -> Iterable[R]:
        term = as_name(value) if "\0" in path else kind_info(kind).term(path, value)
        return map(readable, self.with_stubs.referrers(kind, as_name(namespace), path, term))

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: object) -> int:
        return int(self.with_stubs.count_referrers(kind, as_name(namespace), path, kind_info(kind).term(path, value)))

    def indexed_total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        return Fraction(self.with_stubs.indexed_total(kind, as_name(namespace), path))


class BuiltinStore(BuiltinReads, ABC):
    """A store with every indexed read. It is safe across threads. Close it, or use it in a `with` block."""

    def __init__(
        self,
        kinds: Iterable[type[Resource]],
        lock_timeout: float = 10.0,
        read_only: bool = False,
        log_size: int = LOG_SIZE,
    ) -> None:
        if type(log_size) is not int or not 1 <= log_size <= _LONGEST_LOG:
            raise ValueError(f"log_size must be from 1 to {_LONGEST_LOG} changes")
        self._log_size = log_size
        if not 0 <= lock_timeout <= _LONGEST_WAIT:
            raise ValueError(f"lock_timeout must be from 0 to {_LONGEST_WAIT} seconds")
        self._kinds = StoredKinds(kinds)
        self._lock_timeout, self._read_only = lock_timeout, read_only

    @abstractmethod
    def transaction(self, namespaces: Collection[str | None]) -> AbstractContextManager[Transaction]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def kinds(self) -> Collection[type[Resource]]:
        """The kinds that the store was opened with."""
        return tuple(self._kinds)

    @property
    def lock_timeout(self) -> float:
        """How many seconds in total a write waits for its locks."""
        return self._lock_timeout

    def unloaded_kinds(self) -> Sequence[str]:
        """The names of the kinds that have stored objects, but that the store was not opened with."""
        return ()

    def recorded_rules(self, kind: type[Resource]) -> Collection[str]:
        """The names of the rules that control planes have enforced on `kind`. A memory store keeps no such record."""
        return ()

    def record_rules(self, names: Mapping[type[Resource], Collection[str]]) -> None:
        """Add to `recorded_rules`, as a control plane does when it is made."""
        return

    def retire_rules(self, names: Collection[str]) -> None:
        """Drop these from `recorded_rules`, so that a command may write without them."""
        return

    def check_current(self) -> None:
        """Raise Unavailable if this process may no longer write, because the store has moved on to newer classes."""
        return

    def migrate(
        self,
        *,
        drop_unknown: bool = False,
        dry_run: bool = False,
        on_object: Callable[[Migrated], object] = lambda result: None,
    ) -> Counter[str]:
        """Rewrite the stored objects in their current version and form, a batch at a time, and count the outcomes.

        Other writers can keep working, and you can stop it and run it again. `drop_unknown` also removes the fields
        that the classes lack. `on_object` is called for each object once its batch is stored. On a store that was
        opened with `migrating`, it first accepts the classes as they are.
        """
        if not dry_run:
            self._refuse_if_read_only()
        outcomes = Counter[str]()
        for result in self._migrate(drop_unknown, dry_run):
            outcomes[result.outcome] += 1
            on_object(result)
        return outcomes

    def _migrate(self, drop_unknown: bool, dry_run: bool) -> Iterator[Migrated]:
        return (Migrated(*key_of(obj), "current") for kind in self._kinds for obj in self.list(kind, None))

    def _refuse_if_read_only(self) -> None:
        if self._read_only:
            raise Internal("the store was opened read-only", code="read-only")
