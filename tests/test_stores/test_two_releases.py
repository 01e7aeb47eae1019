"""Two releases of a generated kind write to one store in random turns, and a plain model says what it must hold."""

import random
from collections import Counter

import pytest

import fault
from api_types import Reference, Version
from tests.objects import kind, make
from tests.releases import SOURCES, V1, V2, Processes

Zone = kind("Zone")
ZONES, NAMES = ("north", "south"), ("a", "b", "c")
VALUES = {bool: (False, True), int: (0, 1, 2), str: ("", "x", "y"), tuple[str, ...]: ((), ("x",))}


class Release:
    """`keys` has its spelling of each field that it knows, and `inner` the fields of `part` and of each of `parts`."""

    def __init__(self, source, chance, types, keys, inner, **declarations):
        self.types, self.keys, self.inner = types, keys, inner
        part = source.record(**{name: (int, chance.choice(VALUES[int])) for name in inner})
        fields = {"part": (part | None, None), "parts": (tuple[part, ...], ())}
        for name, key in keys.items():
            fields[key] = (types[name], chance.choice(VALUES[types[name]])) if name in types else (str | None, None)
        references = tuple(Reference(f"spec.{key}", to=Zone) for name, key in keys.items() if name not in types)
        self.kind = source.cluster(fields, references=references, **declarations)

    def random_values(self, chance):
        def part():
            return {name: chance.choice(VALUES[int]) for name in self.inner}

        values = {name: chance.choice(VALUES.get(self.types.get(name), (None, *ZONES))) for name in self.keys}
        return values | {"part": chance.choice([None, part()]), "parts": [part() for _ in range(chance.randrange(3))]}

    def spec(self, values):
        return {self.keys.get(name, name): value for name, value in values.items()}

    def assert_shows(self, obj, values):
        """A field that nobody has written may have any default."""
        for name, key in self.keys.items():
            assert name not in values or getattr(obj.spec, key) == values[name], name
        assert (obj.spec.part is None) == (values["part"] is None)
        for part, written in zip((obj.spec.part, *obj.spec.parts), (values["part"], *values["parts"]), strict=True):
            for name in (each for each in self.inner if each in (written or ())):
                assert getattr(part, name) == written[name], name


def releases(chance):
    """Each has fields that the other lacks, and defaults of its own. The newer may rename some."""
    types, source = {f"f{n}": chance.choice([*VALUES]) for n in range(6)}, chance.choice(SOURCES)
    old, new = ({"f0", "zone", "backup", *chance.sample([*types], 3)} for _ in range(2))
    inner = [("n", *chance.sample(["m", "k"], chance.randrange(2))) for _ in range(2)]
    renamed = {name: f"{name}x" for name in sorted(old & new) if chance.random() < 0.5} if chance.random() < 0.4 else {}
    paths = {f"spec.{name}": f"spec.{key}" for name, key in renamed.items()}
    versions = {"version": V2, "versions": (Version(V1, renamed=paths),)} if renamed else {}
    return (
        Release(source, chance, types, {name: name for name in sorted(old)}, inner[0]),
        Release(source, chance, types, {name: renamed.get(name, name) for name in sorted(new)}, inner[1], **versions),
    )


def after_writing(release, stored, values):
    """A list that the writer sees unchanged is still the stored one."""
    result = stored | values
    if values.get("part") and stored.get("part"):
        result["part"] = stored["part"] | values["part"]
    if "parts" in values and len(values["parts"]) == len(stored.get("parts", ())):
        result["parts"] = [old | new for old, new in zip(stored.get("parts", ()), values["parts"], strict=True)]
    hidden = [
        key for part in (stored.get("part") or (), *stored.get("parts", ())) for key in part if key not in release.inner
    ]
    assert hidden == [
        key for part in (result["part"] or (), *result["parts"]) for key in part if key not in release.inner
    ]
    return result


def take_turn(chance, release, plane, model, zones):
    """Returns the action. The model changes only if the store allows it."""
    name, zone, values = chance.choice(NAMES), chance.choice(ZONES), release.random_values(chance)
    action = chance.choice(["apply", "apply", "patch", "patch", "delete", "create zone", "delete zone", "delete zone"])
    if action == "apply":
        plane.apply([make(release.kind, name, **release.spec(values))])
    elif action == "patch":
        values = dict(chance.sample([*values.items()], 2))
        plane.patch(release.kind, "team", name, {"spec": release.spec(values)})
    elif action == "delete":
        plane.delete(release.kind, "team", name)
        del model[name]
    elif action == "create zone":
        zones.add(plane.create(make(Zone, zone)).metadata.name)
    else:
        zones.remove(plane.delete(Zone, "team", zone).metadata.name)
    if action in ("apply", "patch"):
        model[name] = after_writing(release, model.get(name, {}), values)
    return action


def play(seed, start):
    chance, model, zones, outcomes = random.Random(seed), {}, set(ZONES), Counter()
    both = releases(chance)
    planes = {both[0]: start(Zone, both[0].kind)}
    planes[both[0]].apply(make(Zone, name) for name in ZONES)
    for turn in range(60):
        release = chance.choice(both) if turn > 10 else both[0]
        if not planes.get(release):
            try:
                planes[release] = start(Zone, release.kind)
            except fault.Fault as refusal:
                outcomes[refusal.code] += 1
                start.store(Zone, release.kind, migrating=True).migrate()
                planes[release] = start(Zone, release.kind)
        try:
            if chance.random() < 0.05:
                with start.store(Zone, release.kind, migrating=True) as store:
                    outcomes["migrated"] += store.migrate()["rewritten"]
            outcomes[take_turn(chance, release, planes[release], model, zones), both.index(release)] += 1
        except fault.Fault as refusal:
            assert refusal.code in (
                "outdated-process",
                "still-referenced",
                "reference-not-found",
                "not-found",
                "already-exists",
            )
            outcomes[refusal.code] += 1
            if "restart" in refusal.message:
                planes[release] = None
        for each, plane in planes.items():
            if plane and not (each is both[0] and both[1].kind.versions):
                stored = {obj.metadata.name: obj for obj in plane.list(each.kind)}
                assert stored.keys() == model.keys()
                for name, values in model.items():
                    each.assert_shows(stored[name], values)
        assert {values.get(key) for values in model.values() for key in ("zone", "backup")} <= {None, *zones}
    return outcomes


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_no_field_is_lost_and_no_reference_breaks(database, request, tmp_path):
    outcomes = Counter()
    for seed in range(12) if database == "sqlite" else range(12, 15):
        url = (
            f"sqlite:///{tmp_path}/{seed}.db"
            if database == "sqlite"
            else request.getfixturevalue("postgres").database()
        )
        with Processes(url) as start:
            print("seed", seed)
            outcomes += play(seed, start)
    for outcome in (
        ("apply", 0),
        ("patch", 1),
        ("delete zone", 0),
        "still-referenced",
        "outdated-process",
        "needs-migration",
        "migrated",
    ):
        assert outcomes[outcome], outcome
