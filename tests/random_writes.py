"""Seeded writes for any ControlPlane, and a brute-force model of which of them are valid."""

import random
from collections import Counter

from admission import builtin, pipeline_for
from api_types.v1alpha1 import KINDS, Function, KVStore
from fault import Conflict, Forbidden, Invalid, NotFound
from tests.objects import function, make

QUOTA = 2
PIPELINE = pipeline_for(KINDS, builtin.admissions(max_kv_stores=QUOTA))
REFUSALS = (Conflict, Forbidden, Invalid, NotFound)

_NAMES = {Function: "abcde", KVStore: "wxyz"}


def key(obj):
    return type(obj), obj.metadata.namespace, obj.metadata.name


def contents(plane):
    return {key(obj): obj for kind in _NAMES for obj in plane.list(kind)}


def violations(state):
    """Each dangling link, cycle and exceeded quota among `state`, which maps keys to objects."""
    links = {
        at: {(Function, at[1], link.target) for link in obj.spec.links}
        for at, obj in state.items()
        if at[0] is Function
    }
    found = [("dangling", at) for at, targets in links.items() if not targets <= links.keys()]
    for at, reached in links.items():
        for _ in links:
            reached = reached.union(*(links.get(target, ()) for target in reached))
        if at in reached:
            found.append(("cycle", at))
    stores = Counter(namespace for kind, namespace, _ in state if kind is KVStore)
    return found + [("quota", namespace) for namespace, count in stores.items() if count > QUOTA]


def outcome(state, verb, objects, delete):
    """The state after a write, or None if it must be refused."""
    exists = all(key(obj) in state for obj in (*delete, *(objects if verb == "update" else ())))
    if not exists or (verb == "create" and key(objects[0]) in state):
        return None
    after = {at: obj for at, obj in state.items() if at not in map(key, delete)} | {key(obj): obj for obj in objects}
    return None if violations(after) or _takes_what_is_bound(state, after) else after


def _takes_what_is_bound(before, after):
    for (kind, namespace, _), obj in after.items():
        for binding in obj.spec.kv if kind is Function else ():
            old, new = (state.get((KVStore, namespace, binding.store)) for state in (before, after))
            if old and (not new or binding.table in _tables(old) - _tables(new)):
                return True
    return False


def _tables(store):
    return {table.name for table in store.spec.tables}


def random_writes(seed, count, namespaces=("red", "blue")):
    """Each is a verb, the objects to write and those to delete. Names are few, so that writes collide."""
    rng = random.Random(seed)
    for _ in range(count):
        verb = rng.choice(["create", "update", "delete", "apply", "apply"])
        scope = namespaces if rng.random() < 0.2 else [rng.choice(namespaces)]
        keys = [(kind, namespace, name) for kind in _NAMES for namespace in scope for name in _NAMES[kind]]
        objects = [_random_object(rng, *at) for at in rng.sample(keys, rng.randint(2, 4) if verb == "apply" else 1)]
        kept = len(objects) - {"delete": 1, "apply": rng.choice([0, 0, 1, 2])}.get(verb, 0)
        yield verb, objects[:kept], objects[kept:]


def _random_object(rng, kind, namespace, name):
    if kind is KVStore:
        tables = [{"name": table} for table in rng.sample("pq", rng.randint(0, 2))]
        return make(KVStore, name, namespace=namespace, tables=tables)
    others = _NAMES[Function] if rng.random() < 0.1 else _NAMES[Function].replace(name, "")
    binding = {"alias": "kv", "store": rng.choice(_NAMES[KVStore]), "table": rng.choice("pq")}
    targets = rng.sample(others, rng.choice([0, 1, 1, 2]))
    return function(name, *targets, namespace=namespace, kv=[binding] if rng.random() < 0.4 else [])


def perform(plane, verb, objects, delete):
    """Make one write. Returns the code of its refusal, or "allowed"."""
    try:
        if verb == "apply":
            plane.apply(objects, delete)
        elif verb == "delete":
            plane.delete(*key(delete[0]))
        else:
            getattr(plane, verb)(objects[0])
    except REFUSALS as fault:
        return fault.code
    return "allowed"


def check_against_model(plane, seed, count=200):
    """`plane`, which runs PIPELINE over KINDS, admits exactly the valid writes. Returns how often each verdict came."""
    state, verdicts = contents(plane), Counter()
    for write in random_writes(seed, count):
        expected, verdict = outcome(state, *write), perform(plane, *write)
        assert (verdict == "allowed") == (expected is not None), (seed, write, verdict)
        state = state if expected is None else expected
        assert {at: obj.spec for at, obj in contents(plane).items()} == {at: obj.spec for at, obj in state.items()}
        verdicts[verdict] += 1
    return verdicts
