"""What a store that can be watched must do, as tests."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from admission.control_plane import ControlPlane
from admission.testing._contract import Contract, closing, expect
from admission.testing._contract_kinds import KINDS, Node, Slot, make, without_rules
from fault import Gone


class ChangeLogContract(Contract):
    """Tests for `change_log` and `assign_versions`. Subclass it like `StoreContract`, or together with that."""

    patience = 0.25

    def test_each_change_is_logged_once_under_the_version_that_its_write_returned(self) -> None:
        with self._watched() as (_, plane, start):
            written = [plane.create(make(Node, "a")), plane.update(make(Node, "a", note="new"))]
            plane.create(make(Slot, "a"))
            expect(plane.get(Node, "one", "a"), written[1], "the stored object")
            plane.delete(Node, "one", "a")
            events = [*plane.watch(Node, after=start, timeout=0)]
            expect([each.type for each in events], ["ADDED", "MODIFIED", "DELETED"], "the events")
            expect([each.object for each in events[:2]], written, "the objects of the events")
            expect(events[2].object.spec.note, "new", "the content of the deleted object")
            versions = [int(each.object.metadata.resource_version or 0) for each in events]
            expect(versions, sorted(set(versions)), "the versions, which must rise")

    def test_a_watch_resumes_from_any_version_however_large_the_batch(self) -> None:
        with self._watched() as (_, plane, start):
            written = plane.apply(make(Node, f"n{number}") for number in range(600))
            expect([each.object for each in plane.watch(Node, after=start, timeout=0)], written, "the whole batch")
            rest = plane.watch(Node, after=written[299].metadata.resource_version, timeout=0)
            expect([each.object for each in rest], written[300:], "the batch from its middle")

    def test_what_is_rolled_back_is_not_logged(self) -> None:
        with self._watched() as (store, plane, start):
            with contextlib.suppress(ZeroDivisionError), store.transaction({"one"}) as transaction:
                transaction.put(make(Node, "abandoned"))
                raise ZeroDivisionError
            plane.create(make(Node, "kept"))
            expect(_names(plane, start), ["kept"], "the events")

    def test_a_change_of_labels_tells_what_they_were(self) -> None:
        with self._watched() as (_, plane, start):
            plane.create(make(Node, "a"))
            for tier in ("gold", "gold", None):
                plane.patch(Node, "one", "a", {"metadata": {"labels": {"tier": tier}}})
            events = plane.watch(Node, after=start, labels="tier", timeout=0)
            expect([each.type for each in events], ["ADDED", "DELETED"], "the events through a selector")

    def test_a_watcher_never_passes_a_write_that_is_still_in_flight(self) -> None:
        with self._watched() as (store, plane, start), ThreadPoolExecutor(1) as pool:
            with store.transaction({"one"}) as transaction:
                transaction.assign_versions()
                transaction.put(make(Node, "slow"))
                wait([quick := pool.submit(plane.create, make(Node, "quick", "two"))], self.patience)
                watch = plane.watch(Node, after=start, timeout=0)
                seen = [each.object.metadata.name for each in watch]
            quick.result()
            expect("slow" in seen, False, "whether a write was seen before its commit")
            expect(sorted([*seen, *_names(plane, watch.version)]), ["quick", "slow"], "the events across a reconnect")

    def test_a_version_from_before_the_log_is_gone_or_gives_everything(self) -> None:
        with self._watched() as (_, plane, _), contextlib.suppress(Gone):
            plane.create(make(Node, "a"))
            expect(_names(plane, "0"), ["a"], "the events after version 0")

    def test_each_of_the_initial_events_resumes_a_watch(self) -> None:
        with self._watched() as (_, plane, _):
            for name in "cba":
                plane.create(make(Node, name))
            versions = [each.object.metadata.resource_version for each in plane.watch(Node, timeout=0)]
            expect([_names(plane, each) for each in versions], [["b", "a"], ["a"], []], "the events after each")

    @contextlib.contextmanager
    def _watched(self) -> Iterator[tuple[Any, ControlPlane, str | None]]:
        with closing(self.open(KINDS)) as store:
            plane = ControlPlane(store, without_rules())
            expect(plane.can_watch, True, "whether the store has a change_log")
            yield store, plane, plane.list(Node).version


def _names(plane: ControlPlane, after: str | None) -> list[str]:
    return [each.object.metadata.name for each in plane.watch(Node, after=after, timeout=0)]
