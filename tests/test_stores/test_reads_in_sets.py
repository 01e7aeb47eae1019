"""A batch reads in sets, and reads and decodes nothing twice."""

import contextlib
import random
from collections import Counter

import pytest

import fault
from admission import ControlPlane, pipeline_for
from admission._storage import Reads
from admission.stores import _rows, open_store
from api_types import Metadata
from tests.objects import make
from tests.round_trips import SHAPES, Part, PartSpec, Use, part, plane_on, round_trips, tree
from tests.test_stores.kinds import Seat


@pytest.fixture
def decoded(monkeypatch):
    """How often each row was decoded."""
    counts, decode = Counter(), _rows.RowReader.decode

    def counting(self, kind, rows):
        objects = decode(self, kind, rows)
        counts.update(obj.metadata.name for obj in objects)
        return objects

    monkeypatch.setattr(_rows.RowReader, "decode", counting)
    return counts


@pytest.mark.parametrize("shape", SHAPES, ids=lambda each: each.__name__)
def test_a_batch_of_any_shape_takes_few_round_trips(postgres_url, shape):
    with open_store(postgres_url, [Part]) as store:
        assert max(round_trips(store, shape, 200)) <= 25


def test_kinds_that_are_not_loaded_add_no_round_trip_for_each_delete(postgres_url):
    with open_store(postgres_url, [Seat]) as store, store.transaction({None}) as transaction:
        transaction.put(make(Seat, "a"))
    with open_store(postgres_url, [Part]) as store:
        assert max(round_trips(store, SHAPES[0], 200)) <= 25


def test_an_object_is_decoded_once_in_a_batch_however_many_ask_for_it(database_url, decoded):
    with open_store(database_url, [Part]) as store:
        uses = tuple(Use(part=f"p{number}", slot="a") for number in range(40))
        (plane := plane_on(store)).apply([*tree(40, 20, slots=("a",)), part(40, finalizers=("a.b/c",), uses=uses)])
        decoded.clear()
        plane.delete_all(Part, "default")
        assert decoded == {f"p{number}": 1 for number in range(41)}


def test_a_lazy_read_that_fails_part_of_the_way_fails_for_each_who_asks():
    class Store:
        asked = 0

        def referrers(self, *_):
            self.asked += 1
            yield part(1)
            raise OSError

    reads = Reads(store := Store())
    for _ in range(2):
        found = reads.referrers(Part, "default", "spec.parent", "p0")
        assert next(found) == part(1)
        with pytest.raises(fault.Internal):
            next(found)
    assert store.asked == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_is_refused_just_when_it_closes_a_cycle_through_stored_objects(seed):
    def loops(after, start):
        at = start
        return any((at := after.get(at)) == start for _ in after)

    chance, after = random.Random(seed), dict.fromkeys(range(8))
    (plane := plane_on(open_store("memory:", [Part]))).apply(map(part, after))
    for _ in range(60):
        batch = {number: chance.choice([None, *after]) for number in chance.sample([*after], chance.randint(1, 3))}
        is_cyclic = any(loops(after | batch, number) for number in batch)
        with pytest.raises(fault.Invalid, match="cycle") if is_cyclic else contextlib.nullcontext():
            plane.apply(part(number, after=None if to is None else f"p{to}") for number, to in batch.items())
            after |= batch


def labelled(number, namespace, labels):
    return Part(metadata=Metadata(name=f"p{number:02}", namespace=namespace, labels=labels), spec=PartSpec())


def test_a_list_by_label_decodes_only_what_has_the_labels(database_url, decoded):
    with open_store(database_url, [Part]) as store:
        plane = ControlPlane(store, pipeline_for([Part]))
        plane.apply(labelled(n, "default", {"all": "yes", "tenth": str(n % 10)}) for n in range(30))
        decoded.clear()
        assert len(plane.list(Part, labels="all=yes,tenth in (3,x)")) == decoded.total() == 3


def test_pages_by_label_hold_what_matches_as_objects_change(any_url):
    selectors = {
        "": lambda held: True,
        "a=1": lambda held: held.get("a") == "1",
        "a=": lambda held: held.get("a") == "",
        "a in (1,2),b=1": lambda held: held.get("a") in ("1", "2") and held.get("b") == "1",
        "a=1,b!=1": lambda held: held.get("a") == "1" and held.get("b") != "1",
        "a notin (1),b": lambda held: held.get("a") != "1" and "b" in held,
    }
    chance, model = random.Random(0), {}
    with open_store(any_url, [Part]) as store:
        plane = ControlPlane(store, pipeline_for([Part]))
        for _ in range(4):
            for _ in range(15):
                labels = {key: chance.choice(["", "1", "2"]) for key in "ab" if chance.random() < 0.8}
                [obj] = plane.apply([labelled(chance.randrange(8), chance.choice(["one", "one-b", "two"]), labels)])
                model[obj.metadata.namespace, obj.metadata.name] = obj
            plane.apply([], delete=[model.pop(chance.choice([*model]))])
            for selector, matches in selectors.items():
                for namespace in (None, "one", "one-b"):
                    within = (obj for key, obj in sorted(model.items()) if namespace in (None, key[0]))
                    found = [*(page := plane.list(Part, namespace, labels=selector, limit=2))]
                    while page.next:
                        found += (page := plane.list(Part, namespace, labels=selector, limit=2, after=page.next))
                    expected = [obj for obj in within if matches(obj.metadata.labels)]
                    assert found == plane.list(Part, namespace, labels=selector) == expected
