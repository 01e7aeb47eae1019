"""What every store must do, as tests."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from admission._declared import pipeline_for
from admission._storage import Lookup, Store, sort_key
from admission.control_plane import ControlPlane
from admission.rules import Quota
from admission.testing._contract_kinds import KINDS, Node, Region, Slot, make, without_rules
from admission.testing._race import Write, race
from api_types import Resource
from api_types._internal import key_of, kind_info, terms

_ODD_STRINGS = (
    "",
    " ",
    "a",
    "A",
    "a ",
    "\0",
    "a\0b",
    "😀",
    "\xe9",
    "e\u0301",
    "'\"; --",
    "%",
    "_",
    "\\",
    "\r\n",
    "null",
)
_SCOPES = (None, "one", "one-b", "two", "empty")


class _Abandoned(Exception):
    pass


class Contract:
    def open(self, kinds: Sequence[type[Resource]]) -> Store:
        """Return an empty, thread-safe store for `kinds`. Each test opens one, and calls its `close` if it has one."""
        raise NotImplementedError(f"{type(self).__name__} must define open(self, kinds)")


@contextlib.contextmanager
def closing(store: Store) -> Iterator[Store]:
    try:
        yield store
    finally:
        if hasattr(store, "close"):
            store.close()


class StoreContract(Contract):
    """The tests that prove a store right. Subclass it under a name that pytest collects, and write `open`.

        class TestMyStore(StoreContract):
            def open(self, kinds):
                return MyStore(new_database(), kinds)

    The suite brings its own kinds. It checks `get`, `count`, `referrers`, `count_referrers`, `page` and `look_up`
    wherever the store or its transactions have them. In the races, one thread has passed its checks and not committed
    when another starts a write at odds with it, so a missing lock fails every time.
    """

    patience = 0.25
    """Seconds after which a writer counts as waiting for a lock. Raise it if opening a transaction takes as long."""

    def test_a_list_holds_one_kind_in_one_namespace_or_with_none_in_all(self) -> None:
        with self._holding(*(objects := _variety())) as store:
            _expect_state(store, objects)
            with store.transaction({None}) as transaction:
                _expect_state(transaction, objects)

    def test_put_replaces_and_delete_removes_only_the_object_of_that_key(self) -> None:
        replaced, deleted, *others = _variety()
        replacement = replaced.patch({"spec": {"links": ["ab"], "note": "new", "region": None}})
        with self._holding(replaced, deleted, *others) as store:
            with store.transaction({"one"}) as transaction:
                transaction.put(replacement)
                transaction.delete(deleted)
            _expect_state(store, [replacement, *others], gone=[replaced, deleted])

    def test_a_value_with_many_holders_finds_them_all(self) -> None:
        objects = [make(Node, f"n{number}", links=["a", f"b{number % 2}"]) for number in range(40)]
        with self._holding(*objects) as store, store.transaction({None}) as transaction:
            _expect_state(transaction, objects)

    def test_a_transaction_sees_its_own_writes(self) -> None:
        old, new, brief = make(Node, "a", links=["b"]), make(Node, "a", links=["c"]), make(Node, "brief", links=["b"])
        with self._holding(old) as store:
            with store.transaction({"one"}) as transaction:
                transaction.put(brief)
                _expect_state(transaction, [old, brief])
                transaction.delete(old)
                _expect_state(transaction, [brief], gone=[old])
                transaction.put(new)
                transaction.delete(brief)
                _expect_state(transaction, [new], gone=[old, brief])
            _expect_state(store, [new], gone=[old, brief])

    def test_an_exception_passes_through_and_rolls_everything_back(self) -> None:
        objects, added = _variety(), make(Node, "added", links=["a"])
        with self._holding(*objects) as store:
            with contextlib.suppress(_Abandoned):
                with store.transaction({"one"}) as transaction:
                    transaction.put(added)
                    transaction.put(objects[0].patch({"spec": {"note": "changed"}}))
                    transaction.delete(objects[1])
                    list(transaction.list(Node, "one"))  # a store that holds writes back sends them now
                    raise _Abandoned
                raise AssertionError("the transaction swallowed an exception")
            _expect_state(store, objects, gone=[added])
            with store.transaction({"one"}) as transaction:
                _expect_state(transaction, objects, gone=[added])

    def test_nobody_else_sees_a_write_before_its_commit(self) -> None:
        kept = make(Node, "kept")
        with self._holding(kept) as store, ThreadPoolExecutor(1) as thread:
            with contextlib.suppress(_Abandoned), store.transaction({"one"}) as transaction:
                transaction.put(make(Node, "uncommitted"))
                transaction.delete(kept)
                list(transaction.list(Node, "one"))
                reader = thread.submit(_expect_state, store, [kept])
                wait([reader], self.patience * 4)  # a reader may also wait for the writer
                raise _Abandoned
            reader.result()

    def test_any_string_and_all_metadata_read_back_the_same(self) -> None:
        with self._holding() as store:
            written = ControlPlane(store, without_rules()).apply(
                make(Node, f"n{number}", note=text).patch({"metadata": {"annotations": {text[:9]: text}}})
                for number, text in enumerate((*_ODD_STRINGS, "".join(map(chr, range(0x4E00, 0x9000)))))
            )
            _expect_state(store, written)

    def test_racing_writes_cannot_close_a_cycle(self) -> None:
        self._expect_one_winner(
            lambda plane: plane.update(make(Node, "a", links=["b"])),
            lambda plane: plane.update(make(Node, "b", links=["a"])),
        )

    def test_racing_writes_cannot_leave_a_link_dangling(self) -> None:
        self._expect_one_winner(
            lambda plane: plane.delete(Node, "one", "b"), lambda plane: plane.create(make(Node, "c", links=["b"]))
        )

    def test_racing_writes_cannot_overshoot_a_quota(self) -> None:
        self._expect_one_winner(
            lambda plane: plane.create(make(Slot, "a")), lambda plane: plane.create(make(Slot, "b"))
        )

    def test_racing_writes_cannot_lose_an_update(self) -> None:
        def label(key: str) -> Write:
            return lambda plane: plane.patch(Node, "one", "a", {"metadata": {"labels": {key: "set"}}})

        with self._holding(make(Node, "a")) as store:
            race(store, without_rules(), label("first"), label("second"), self.patience)
            labels = [sorted(obj.metadata.labels) for obj in store.list(Node, "one")]
            expect(labels, [["first", "second"]], "the labels that two racing patches added")

    def test_racing_a_namespace_waits_for_the_cluster_scope(self) -> None:
        self._expect_one_winner(_delete_region, _use_region)

    def test_racing_the_cluster_scope_waits_for_a_namespace(self) -> None:
        self._expect_one_winner(_use_region, _delete_region)

    def test_racing_a_set_holds_the_first_of_its_namespaces(self) -> None:
        self._expect_one_winner(_fill_two_namespaces, lambda plane: plane.create(make(Slot, "b", "one")))

    def test_racing_a_set_waits_for_the_last_of_its_namespaces(self) -> None:
        self._expect_one_winner(lambda plane: plane.create(make(Slot, "b", "two")), _fill_two_namespaces)

    def _expect_one_winner(self, first: Write, second: Write) -> None:
        with self._holding(make(Node, "a"), make(Node, "b"), make(Region, "north")) as store:
            verdicts = race(store, pipeline_for(KINDS, [Quota(Slot, 1)]), first, second, self.patience)
        if verdicts.count("allowed") != 1:
            raise AssertionError(
                f"of two writes at odds exactly one may win, but they got {verdicts}; "
                "transaction() must take its locks first, and then read what the last holder committed"
            )

    @contextlib.contextmanager
    def _holding(self, *objects: Resource) -> Iterator[Store]:
        with closing(self.open(KINDS)) as store:
            with store.transaction({None}) as transaction:
                for obj in objects:
                    transaction.put(obj)
            yield store


def _delete_region(plane: ControlPlane) -> object:
    return plane.delete(Region, None, "north")


def _use_region(plane: ControlPlane) -> object:
    return plane.create(make(Node, "c", region="north"))


def _fill_two_namespaces(plane: ControlPlane) -> object:
    return plane.apply([make(Slot, "a", "one"), make(Slot, "a", "two")])


def _variety() -> list[Resource]:
    """Namesakes across kinds and namespaces, and names that a locale would sort otherwise than Python does."""
    return [
        make(Node, "a", links=["b", "b", "a-c"], region="a", note="b"),
        make(Node, "b", links=["a-c"]),
        *(make(Node, name) for name in ("ab", "a-c", "a1")),
        *(make(Node, name, namespace, links=["b"], region="a") for namespace in ("two", "one-b") for name in "ba"),
        *(make(kind, name) for kind in (Slot, Region) for name in "ba"),
    ]


def _expect_state(reader: Any, objects: Sequence[Resource], gone: Sequence[Resource] = ()) -> None:
    """Every read that `reader` has shows just `objects`. It is also asked for what `gone` held."""
    answers = {each: answer for each, answer in _answers(objects, gone) if hasattr(reader, each.method)}
    for each, answer in answers.items():
        _expect_answer(each, getattr(reader, each.method)(each.kind, each.namespace, *each.arguments), answer)
        if each.method == "list" and hasattr(reader, "page"):
            _expect_pages(reader, each.kind, each.namespace, sorted(answer, key=sort_key))
    for each, found in reader.look_up([*answers]).items() if hasattr(reader, "look_up") else ():
        if each not in answers:
            raise AssertionError(f"look_up answered {each!r}, which it was not asked")
        _expect_answer(each, found, answers[each], "look_up of ")


def _answers(objects: Sequence[Resource], gone: Sequence[Resource]) -> Iterator[tuple[Lookup, Any]]:
    for kind in KINDS:
        known = [obj for obj in (*objects, *gone) if type(obj) is kind]
        paths = kind_info(kind).indexed_paths
        held = {obj: {(path, value) for path in paths for value in terms(obj, path)} for obj in known}
        for namespace in _SCOPES if kind.namespaced else (None,):
            within = [obj for obj in objects if type(obj) is kind and namespace in (None, obj.metadata.namespace)]
            yield Lookup("list", kind, namespace), within
            yield Lookup("count", kind, namespace), len(within)
            for question in sorted({each for found in held.values() for each in found}):
                holders = [obj for obj in within if question in held[obj]]
                yield Lookup("referrers", kind, namespace, question), holders
                yield Lookup("count_referrers", kind, namespace, question), len(holders)
    by_key = {key_of(obj): obj for obj in objects}
    for key in map(key_of, (*objects, *gone, make(Node, "a", "empty"), make(Region, "missing"))):
        yield Lookup("get", *key[:2], key[2:]), by_key.get(key)


def _expect_answer(lookup: Lookup, found: Any, expected: Any, how: str = "") -> None:
    arguments = [lookup.namespace, *lookup.arguments[:1], *(each[:20] for each in lookup.arguments[1:])]
    what = f"{how}{lookup.method}({lookup.kind.kind}, {', '.join(map(repr, arguments))})"
    (_expect_objects if isinstance(expected, list) else expect)(found, expected, what)


def _expect_pages(reader: Any, kind: type[Resource], namespace: str | None, ordered: Sequence[Resource]) -> None:
    for after in (None, ("one", "a0"), *map(sort_key, ordered)):  # the end of a page may since have been deleted
        rest = [obj for obj in ordered if after is None or sort_key(obj) > after]
        expect([*reader.page(kind, namespace, after, 2)], rest[:2], f"page({kind.kind}, {namespace!r}, {after}, 2)")


def _expect_objects(found: Iterable[Resource], expected: Sequence[Resource], what: str) -> None:
    if Counter(found := list(found)) != Counter(expected):
        expect(sorted(found, key=repr), sorted(expected, key=repr), what)


def expect(found: object, expected: object, what: str) -> None:
    if found != expected:
        difference = "other contents than were written" if repr(found) == repr(expected) else repr(found)
        raise AssertionError(f"{what}: expected {expected!r}, but got {difference}")
