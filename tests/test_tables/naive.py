"""Random writes to a DNS service's tables, compared with a naive model of its rules. It imports no ORM.

The tests of an ORM define these tables, guard them with `pipeline`, and give `compare` their ways of writing:

    org(id)
    zone(id, org_id)
    record(id, tag, zone_id ON DELETE CASCADE, name, ttl, pinned, target_id NULL ON DELETE SET NULL)

They start with the orgs 1 and 2, with `ZONES`, and with no records. A `tag` tells a new record before it has an id.
"""

import copy
import itertools
import random
from collections import Counter
from typing import NamedTuple

from admission import Operation, pipeline_for, rules
from fault import Conflict, Fault, Invalid

ZONES = {number: 1 + number % 2 for number in range(1, 13)}
"""The org of each."""
COLUMNS = ("id", "tag", "zone_id", "name", "ttl", "pinned", "target_id")
LIMIT, FLOOR = 7, 30
CODES = {
    "ttl-too-low",
    "pinned",
    "quota-exceeded",
    "not-unique",
    "reference-cycle",
    "reference-not-found",
    "namespace-changed",
}


class Create(NamedTuple):
    rows: list
    """Each has every column but the id."""


class Update(NamedTuple):
    ids: list
    values: dict


class Shorten(NamedTuple):
    """Takes `seconds` off the ttl."""

    ids: list
    seconds: int


class Delete(NamedTuple):
    ids: list


class DeleteZone(NamedTuple):
    id: int


def pipeline(Zones, Records):
    """`Records` must be acyclic in its target."""

    @rules.mutator(Records)
    def lower_case(request):
        return request.object.patch({"spec": {"name": request.object.spec.name.lower()}})

    @rules.validator(Records)
    def ttl_floor(request):
        if request.object.spec.ttl < FLOOR:
            yield Invalid("is too low", code="ttl-too-low", field="spec.ttl")

    @rules.validator(Records, operations=[Operation.UPDATE, Operation.DELETE])
    def pinned_stays(request):
        old, new = request.old.spec, getattr(request.object, "spec", None)
        if old.pinned and (new is None or new.target_id != old.target_id):
            yield Conflict("is pinned", code="pinned")

    generic = rules.Quota(Records, LIMIT), rules.Unique(Records, "spec.name")
    return pipeline_for([Zones, Records], [lower_case, ttl_floor, pinned_stays, *generic])


class State(NamedTuple):
    zones: dict
    records: dict
    """By tag."""

    def after(self, writes):
        zones, records = copy.deepcopy(self)
        for write in writes:
            if isinstance(write, Create):
                records |= {each["tag"]: {"id": None, **each} for each in write.rows}
            elif isinstance(write, DeleteZone):
                del zones[write.id]
            for tag, row in [*records.items()]:
                is_chosen = row["id"] in getattr(write, "ids", ())
                if row["zone_id"] not in zones or (is_chosen and isinstance(write, Delete)):
                    del records[tag]
                elif is_chosen:
                    row |= write.values if isinstance(write, Update) else {"ttl": row["ttl"] - write.seconds}
            ids = {each["id"] for each in records.values()}
            for row in records.values():
                row |= {"name": row["name"].lower(), "target_id": row["target_id"] if row["target_id"] in ids else None}
        return State(zones, records)


def broken(before, after):
    """The codes of the rules that the change from one state to the other breaks."""
    org = {tag: ZONES[row["zone_id"]] for tag, row in after.records.items()}
    if any(tag in org and ZONES[row["zone_id"]] != org[tag] for tag, row in before.records.items()):
        return {"namespace-changed"}
    codes, tags = set(), {row["id"]: tag for tag, row in after.records.items() if row["id"]}
    for tag, old in before.records.items():
        if old["pinned"] and (tag not in org or after.records[tag]["target_id"] != old["target_id"]):
            codes.add("pinned")
    if max(Counter(org.values()).values(), default=0) > LIMIT:
        codes.add("quota-exceeded")
    if len({(org[tag], row["name"]) for tag, row in after.records.items()}) < len(org):
        codes.add("not-unique")
    for tag, row in after.records.items():
        if row["ttl"] < FLOOR:
            codes.add("ttl-too-low")
        if row["target_id"] and org[tags[row["target_id"]]] != org[tag]:
            codes.add("reference-not-found")
        step = tag
        for _ in org:
            step = step and tags.get(after.records[step]["target_id"])
            if step == tag:
                codes.add("reference-cycle")
            step = step if step and org[step] == org[tag] else None
    return codes


def random_write(chance, state, tags, shape):
    rows = [each for each in state.records.values() if each["id"]]
    chosen = chance.sample(rows, min(len(rows), chance.choice([1, 1, 2, 3])))
    ids, org = [each["id"] for each in chosen], ZONES[chosen[0]["zone_id"]] if chosen else 1

    def values():
        near = org if chance.random() < 0.9 else 3 - org
        targets = [each["id"] for each in rows if ZONES[each["zone_id"]] == (org if chance.random() < 0.9 else 3 - org)]
        return {
            "zone_id": chance.choice([zone for zone, owner in state.zones.items() if owner == near] or [*state.zones]),
            "name": chance.choice("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"),
            "ttl": chance.choice([5, *[100] * 12]),
            "pinned": chance.random() < 0.2,
            "target_id": chance.choice([None, *targets]),
        }

    if shape is Create:
        org = chance.choice([1, 2])
        return Create([values() | {"tag": next(tags)} for _ in range(chance.choice([1, 1, 2, 3]))])
    if shape is Update:
        return Update(ids, {key: each for key, each in values().items() if chance.random() < 0.3} or {"pinned": False})
    if shape is DeleteZone and len(state.zones) > 4:
        return DeleteZone(chosen[0]["zone_id"] if chosen else min(state.zones))
    return Shorten(ids, chance.choice([10, 80])) if shape is Shorten else Delete(ids)


def compare(seed, ways, commit, read, steps):
    """`ways` has, for each class of write, the functions that make one by their names.

    `commit(calls)` calls each `(way, write)` in one transaction, as one batch, and tries to commit even after a
    refusal, which it then raises. `read()` returns the ids of the zones, and the records as dicts of `COLUMNS`.
    """
    chance, tags, state, seen = random.Random(seed), itertools.count(1), State(dict(ZONES), {}), Counter()
    turns = {shape: itertools.cycle(chance.sample(sorted(own), len(own))) for shape, own in ways.items()}
    shapes = [Create] * 8 + [Update] * 8 + [Shorten, Shorten, Delete, Delete, Delete, DeleteZone]
    for step in range(steps):
        writes = []
        for shape in sorted(chance.choices(shapes, k=chance.choice([1, 1, 1, 3])), key=lambda each: each is Create):
            writes.append(random_write(chance, state.after(writes), tags, shape))
        names, after = [next(turns[type(each)]) for each in writes], state.after(writes)
        try:
            commit([(ways[type(write)][name], write) for name, write in zip(names, writes, strict=True)])
            codes = set()
        except Fault as fault:
            codes = {each.code for each in fault.leaves()}
        story = f"seed {seed}, step {step}: {names} {writes} on {state}"
        assert codes == broken(state, after), story
        zones, records = read()
        ids = {row["tag"]: row["id"] for row in records}
        state = state if codes else after
        for tag, row in state.records.items():
            row["id"] = row["id"] or ids.get(tag)
        assert ({*zones}, {row["tag"]: row for row in records}) == ({*state.zones}, state.records), story
        seen.update(codes or ["allowed"])
    return seen


def numbered(request):
    """A mutator that needs the key, and would change its own result again."""
    spec = request.object.spec
    return request.object.patch({"spec": {"name": f"{spec.name}-{spec.id}"}})
