"""What the three built-in stores do alike, beyond the contract."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

import fault
from admission import ControlPlane
from admission.stores import open_store
from api_types.v1alpha1 import ConfigMap
from tests import random_writes
from tests.objects import make, without_rules
from tests.test_stores.custom import ListOnlyStore
from tests.test_stores.kinds import KINDS, Task, names, plane_on, task


def history_on(store):
    """The verdict and state after each write, less the fields that are random or come from the clock."""
    plane, history = ControlPlane(store, random_writes.PIPELINE), []
    for write in random_writes.random_writes(seed=4, count=250):
        verdict, contents = random_writes.perform(plane, *write), random_writes.contents(plane)
        assert not random_writes.violations(contents)
        history.append((verdict, [(key, obj.spec, obj.metadata.generation) for key, obj in contents.items()]))
    return history


def test_a_random_sequence_gives_the_verdicts_and_state_of_a_list_only_store(any_url):
    expected = history_on(ListOnlyStore())
    assert {"allowed", "reference-cycle", "still-referenced", "quota-exceeded"} <= {verdict for verdict, _ in expected}
    with open_store(any_url, random_writes.KINDS) as store:
        assert history_on(store) == expected


def test_odd_and_very_long_names_read_back_and_stay_apart(store):
    long = "".join(map(chr, range(0x4E00, 0x6000)))
    odd = ["a", "A", "a ", "a\0", "a\0b", "😀", "%", "?", "%s", "'; --", f"{long}1", f"{long}2", f"{long}3"]
    plane = plane_on(store)
    written = plane.apply(task(name, *odd[:place][-1:], note=name) for place, name in enumerate(odd))
    assert [plane.get(Task, "team", name) for name in odd] == written
    for name, referrer in itertools.pairwise(odd):
        assert names(store.referrers(Task, "team", "spec.links[]", name)) == [referrer]
    paged = [page := plane.list(Task, limit=1)]
    while page.next:
        paged.append(page := plane.list(Task, limit=1, after=page.next))
    assert names(obj for page in paged for obj in page) == sorted(odd)


def test_free_json_keeps_its_types(store):
    extra = {"": [1, 1.0, True, None, -0.0, 1e300, 2**63 - 1, "1", "\0"], "\0": {"😀": []}}
    plane_on(store).create(task("a", extra=extra))
    assert repr(store.get(Task, "team", "a").to_dict()["spec"]["extra"]) == repr(extra)


def test_many_referrers_come_once_each(store):
    written = [task(f"t{number}", "hub", namespace=f"n{number % 3}") for number in range(150)]
    ControlPlane(store, without_rules(store.kinds)).apply(written)
    assert names(store.referrers(Task, None, "spec.links[]", "hub")) == names(written)
    assert names(store.referrers(Task, "n1", "spec.links[]", "hub")) == names(written[1::3])


def test_a_path_with_no_index_is_still_searched(store):
    plane_on(store).create(task("a", extra="x"))
    assert names(store.referrers(Task, "team", "spec.extra", "x")) == ["a"]
    with store.transaction({"team"}) as transaction:
        assert names(transaction.referrers(Task, "team", "spec.extra", "x")) == ["a"]


def test_pages_follow_later_writes(store):
    plane = plane_on(store)
    plane.apply([task("a"), task("c")])
    first = plane.list(Task, limit=1)
    plane.apply([task("b")], delete=[task("c")])
    assert names(plane.list(Task, limit=5, after=first.next)) == ["b"]


def test_waiting_too_long_is_unavailable_and_the_next_write_works(store):
    plane = plane_on(store)
    with store.transaction({"team"}), ThreadPoolExecutor(1) as thread:
        refusal = thread.submit(plane.create, task("a")).exception()
        assert names(thread.submit(plane.list, Task).result()) == []
    assert (type(refusal), refusal.code) == (fault.Unavailable, "lock-timeout")
    plane.create(task("a"))


def test_a_kind_that_the_store_was_not_opened_with_is_refused(store):
    plane = ControlPlane(store, without_rules(store.kinds))
    for use in (lambda: plane.create(make(ConfigMap, "a")), lambda: plane.list(ConfigMap)):
        with pytest.raises(fault.Internal, match="not opened with the kind ConfigMap"):
            use()


@pytest.mark.parametrize("url", ["", "memory", "state.db", "sqlite://a.db", "sqlite:///", "sqlite:///:memory:"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(ValueError, match="memory:"):
        open_store(url, KINDS)


@pytest.mark.parametrize("seconds", [-1, float("inf"), float("nan"), 1e9])
def test_a_lock_timeout_that_no_store_can_keep_is_refused(seconds):
    with pytest.raises(ValueError, match="lock_timeout"):
        open_store("memory:", KINDS, lock_timeout=seconds)
