"""Separate processes on one database."""

import contextlib
import graphlib
import itertools
import multiprocessing
import random
import signal
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import fault
from admission.stores import open_store
from tests.objects import make
from tests.test_stores.kinds import KINDS, SEATS, Seat, Task, Zone, names, plane_on, task

SPAWN = multiprocessing.get_context("spawn")
NAMESPACES, NAMES, ZONES = ("one", "two"), "abcde", ("north", "south")


def assert_sound(reader):
    """Judged from plain lists, with none of the rules' code."""
    zones = names(reader.list(Zone, None))
    for namespace in NAMESPACES:
        tasks, seats = reader.list(Task, namespace), reader.list(Seat, namespace)
        links = {each.metadata.name: each.spec.links for each in tasks}
        assert set(graphlib.TopologicalSorter(links).static_order()) == links.keys()
        assert all(each.spec.zone in (None, *zones) for each in tasks)
        assert len(notes := [each.spec.note for each in tasks if each.spec.note]) == len(set(notes))
        assert reader.count(Seat, namespace) == len(seats) <= SEATS
        assert reader.count(Task, namespace) == len(tasks)
        for name in NAMES:
            expected = sorted(source for source, targets in links.items() if name in targets)
            assert names(reader.referrers(Task, namespace, "spec.links[]", name)) == expected


def write_at_random(url, seed, together):
    dice, verdicts = random.Random(seed), Counter()

    def some_task(namespace):
        links, zone = dice.sample(NAMES, dice.choice([0, 1, 1, 2])), dice.choice([None, None, *ZONES])
        return task(dice.choice(NAMES), *links, namespace=namespace, zone=zone, note=dice.choice([None, None, "x"]))

    together.wait(120)
    with open_store(url, KINDS, lock_timeout=60) as store:
        plane = plane_on(store)
        for _ in range(60):
            namespace = dice.choice(NAMESPACES)
            seat, zone = make(Seat, dice.choice(NAMES), namespace=namespace), make(Zone, dice.choice(ZONES))
            objects, delete = dice.choice(
                [
                    *[([some_task(namespace)], [])] * 4,
                    *[([seat], [])] * 2,
                    ([zone], []),
                    ([some_task(each) for each in dice.sample(NAMESPACES, 2)], []),
                    *(([], [obj]) for obj in (some_task(namespace), seat, zone)),
                ]
            )
            try:
                plane.apply(objects, delete)
            except (fault.Invalid, fault.Conflict, fault.Forbidden, fault.NotFound) as refusal:
                verdicts[type(refusal).__name__] += 1
                continue
            verdicts["allowed"] += 1
            if dice.random() < 0.3:
                with store.transaction({None}) as transaction:
                    assert_sound(transaction)
    return verdicts


def test_eight_processes_writing_at_random_break_no_invariant_and_never_deadlock(database_url):
    with SPAWN.Manager() as manager, ProcessPoolExecutor(8, SPAWN) as processes:
        together = manager.Barrier(8)
        writers = [processes.submit(write_at_random, database_url, seed, together) for seed in range(8)]
        verdicts = sum((writer.result() for writer in writers), Counter())
    assert verdicts.keys() == {"allowed", "Invalid", "Conflict", "Forbidden", "NotFound"}
    with open_store(database_url, KINDS) as store:
        assert_sound(store)


def write_pairs(url, namespace, pipe, hang_at):
    with open_store(url, KINDS) as store:
        for number in itertools.islice(itertools.count(), hang_at):
            pair = task(f"a{number}", namespace=namespace), task(f"b{number}", f"a{number}", namespace=namespace)
            plane_on(store).apply(pair)
            pipe.send(number)
        with store.transaction({namespace}) as transaction:
            transaction.put(task("uncommitted", namespace=namespace, extra="x" * 3_000_000))  # past SQLite's cache
            transaction.count(Task, namespace)
            pipe.send(hang_at - 1)
            signal.pause()


def test_a_killed_writer_loses_nothing_acknowledged_and_leaves_no_half_and_no_lock(database_url):
    for namespace, hang_at in zip(NAMESPACES, (100_000, 20), strict=True):
        ours, theirs = SPAWN.Pipe(duplex=False)
        writer = SPAWN.Process(target=write_pairs, args=(database_url, namespace, theirs, hang_at))
        writer.start()
        theirs.close()
        try:
            acknowledged = [ours.recv() for _ in range(21)]
        finally:
            writer.kill()
            writer.join()
        with ours, contextlib.suppress(EOFError):
            while True:
                acknowledged.append(ours.recv())
        with open_store(database_url, KINDS) as store:
            plane_on(store).create(make(Seat, "next", namespace=namespace))
            stored = names(store.list(Task, namespace))
            assert len(stored) // 2 - acknowledged[-1] in (1, 2)  # the last commit may have had no answer
            assert stored == sorted(f"{half}{number}" for half in "ab" for number in range(len(stored) // 2))
            assert_sound(store)
