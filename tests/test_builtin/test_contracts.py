"""What a contract means, what it may cost, and which ones may be written."""

import gc
import itertools
import random
import tracemalloc

import jsonschema
import pytest

from admission import ControlPlane, Pipeline, Request, builtin
from admission.stores import open_store
from api_types.v1alpha1 import KINDS, Workflow
from api_types.v1alpha1._json_schema import _budget
from tests.objects import make, without_rules
from tests.test_builtin.test_runs import DRAFT_7, STEPS, denials
from tests.test_core.kinds import codes

DRAFT_3, DRAFT_4 = "http://json-schema.org/draft-03/schema#", "http://json-schema.org/draft-04/schema#"
DRAFT_2019, DRAFT_2020 = (f"https://json-schema.org/draft/{year}/schema" for year in ("2019-09", "2020-12"))
SELF = {"$ref": "#"}
EXPLOSIVE, FUSE = "^(a|a)*$", "a" * 60 + "!"


def nested(depth, wrap, core):
    for _ in range(depth):
        core = wrap(core)
    return core


def written(schema, part="status", side="input"):
    contract = {"contract": {side: schema}}
    flow = make(Workflow, "flow", steps=STEPS, **({"status": contract} if part == "status" else contract))
    return Pipeline([builtin.Validate()]).review(Request.create(flow))


@pytest.mark.parametrize(
    ("factor", "good", "bad"),
    [(0.01, 19.99, 19.995), (0.1, 0.3, 0.1 + 0.2), (1e-8, 1e308, 1e-9), (3, 3e22, 1e22), (2.0, 2**60, 2**60 + 1)],
)
def test_multiple_of_is_exact_in_decimals(factor, good, bad):
    for schema in ({"multipleOf": factor}, {"$schema": DRAFT_3, "divisibleBy": factor}):
        assert not denials(schema, good)
        assert codes(denials(schema, bad)) == ["contract-mismatch"]


@pytest.mark.parametrize("dialect", [DRAFT_4, DRAFT_7, DRAFT_2019, DRAFT_2020])
def test_a_part_that_names_its_dialect_is_checked_in_the_same_way(dialect):
    schema = {"$schema": dialect, "items": SELF, "multipleOf": 0.01, "pattern": "^a$"}
    for each in (schema, {"allOf": [schema]}):
        assert [fault.field for fault in denials(each, [19.99, "a\n"])] == ["spec.input[1]"]


@pytest.mark.parametrize(
    ("schema", "wrap"),
    [
        (
            {"oneOf": [{"type": "integer"}]
             + [{"type": "object", "properties": {"arg": SELF, "op": {"const": op}}} for op in "abc"]},
            lambda inner: {"arg": inner, "op": "c"},
        ),
        ({"type": ["integer", "array"], "allOf": [{"items": SELF}, {"items": SELF}]}, lambda inner: [inner]),
        (
            {"type": ["integer", "object"], "allOf": [{"properties": {"a": SELF}}], "unevaluatedProperties": False},
            lambda inner: {"a": inner},
        ),
        (
            {"type": ["integer", "array"], **nested(8, lambda inner: {"allOf": [inner]}, {"items": SELF})},
            lambda inner: [inner],
        ),
    ],
)  # fmt: skip
def test_a_recursive_contract_gives_its_verdict_on_the_deepest_input(schema, wrap):
    assert not denials(schema, nested(97, wrap, 1))
    assert set(codes(denials(schema, nested(97, wrap, "x")))) == {"contract-mismatch"}


def test_long_lists_are_compared_within_the_budget():
    items = [{"id": number} for number in range(10_000)]
    schema = {"uniqueItems": True, "items": {"enum": items}}
    assert not denials(schema, items)
    assert codes(denials(schema, [*items, {"id": 1.0}])) == ["contract-mismatch"]


@pytest.mark.parametrize(
    ("schema", "value"),
    [({"required": [f"k{i}" for i in range(2000)]}, {}), ({"items": {"const": "x" * 10_000}}, [1] * 2000)],
)
def test_mismatches_are_few_and_short(schema, value):
    found = denials(schema, value)
    assert len(found) == 101
    assert "more mismatches" in found[-1].message
    assert max(len(fault.message) for fault in found) < 600


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": EXPLOSIVE}, FUSE),
        ({"not": {"pattern": EXPLOSIVE}}, FUSE),
        ({"propertyNames": {"pattern": EXPLOSIVE}}, {FUSE: 1}),
        ({"additionalProperties": False, "patternProperties": {EXPLOSIVE: True}}, {FUSE: 1}),
        ({"unevaluatedProperties": False, "patternProperties": {EXPLOSIVE: True}}, {FUSE: 1}),
        ({"items": {"allOf": [{"minimum": 0}] * 1000}}, [1] * 10_000),
        (
            {"$defs": {f"d{i}": {"$ref": f"#/$defs/d{i + 1}"} for i in range(50)} | {"d50": {"items": SELF}}}
            | {"$ref": "#/$defs/d0"},
            nested(97, lambda inner: [inner], 1),
        ),
    ],
    ids=range(7),
)
def test_a_check_past_a_limit_refuses_the_run(schema, value, monkeypatch):
    monkeypatch.setattr(_budget, "SECONDS", 0.3)
    monkeypatch.setattr(_budget, "MATCH_SECONDS", 0.05)
    [fault] = denials(schema, value)
    assert (fault.status, fault.code, fault.field) == (422, "contract-too-costly", "spec.input")


def test_no_large_contract_stays_in_memory():
    def write(number):
        assert written({"title": str(number), "examples": [{}] * 5000, "pattern": f"{number}a{{5000}}"}).allowed
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    write(0)
    tracemalloc.start()
    try:
        assert max(write(number) for number in range(1, 4)) < 100_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("schema", "field"),
    [
        ({"$ref": "order.json"}, "$ref"),
        ({"$dynamicRef": "#gone"}, "$dynamicRef"),
        ({"properties": {"a": {"$ref": "#/$defs/typo"}}}, "properties.a.$ref"),
        ({"$defs": {"unused": {"$ref": "#gone"}}}, "$defs.unused.$ref"),
        ({"$ref": "#/title", "title": "text"}, "$ref"),
        ({"$ref": "#/allOf/x", "allOf": [{}]}, "$ref"),
        ({"$ref": "#/parts/a", "parts": {"a": {"$ref": "#/gone"}}}, "parts.a.$ref"),
        ({"$ref": "#/parts/a", "parts": {"a": {"type": "text"}}}, "parts.a.type"),
        ({"$defs": {"a": {}}, "items": {"$id": "urn:other", "$ref": "#/$defs/a"}}, "items.$ref"),
        ({"$schema": DRAFT_7, "dependencies": {"a": ["b"], "c": {"$ref": "#/gone"}}}, "dependencies.c.$ref"),
        ({"$schema": DRAFT_4, "patternProperties": {"(": {}}}, 'patternProperties["("]'),
        (SELF, "$ref"),
        ({"anyOf": [{"not": SELF}]}, "anyOf[0].not.$ref"),
    ],
)
def test_a_contract_that_could_not_be_applied_is_refused_when_written(schema, field):
    for part, side in itertools.product(("spec", "status"), ("input", "output")):
        [fault] = written(schema, part, side).denials
        assert (fault.code, fault.field) == ("invalid-schema", f"{part}.contract.{side}.{field}")


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"$ref": {}, "format": {}}, "const": {"$ref": "x"}, "examples": [{"format": "x"}]},
        {"$defs": {"a": {"$anchor": "here"}, "b": {}, "c": False}, "$ref": "#here", "not": {"$ref": "#/$defs/c"}},
        {"$id": "urn:root", "items": {"$ref": "urn:root"}},
        {"$ref": DRAFT_2020},
        {"$schema": DRAFT_4, "additionalProperties": False, "dependencies": {"a": {}, "b": ["c"]}, "items": [SELF]},
        {"$schema": DRAFT_3, "extends": {"type": "object"}},
    ],
)
def test_a_sound_contract_is_written_without_a_word(schema):
    review = written(schema)
    assert not review.denials
    assert not review.warnings


def test_a_format_gets_a_warning_and_is_not_checked():
    schema = {"items": {"format": "date-time"}}
    assert [fault.field for fault in written(schema).warnings] == ["status.contract.input.items.format"]
    assert not denials(schema, ["soon"])


def test_a_workflow_that_is_stored_with_a_dangling_reference_can_be_read_mended_and_deleted(tmp_path):
    store = open_store(f"sqlite:///{tmp_path}/state.db", KINDS)
    dangling, sound = {"contract": {"input": {"$ref": "order.json"}}}, {"contract": {"input": True}}
    lax, plane = ControlPlane(store, without_rules(store.kinds)), ControlPlane(store, Pipeline(builtin.admissions()))
    for name in ("mended", "deleted"):
        lax.create(make(Workflow, name, steps=STEPS, **dangling))
        lax.patch_status(Workflow, "team", name, {"status": dangling})

    assert plane.get(Workflow, "team", "mended").status.contract.input == {"$ref": "order.json"}
    plane.patch(Workflow, "team", "mended", {"spec": sound})
    assert plane.patch_status(Workflow, "team", "mended", {"status": sound}).status.contract.input is True
    plane.delete(Workflow, "team", "deleted")
    assert [each.metadata.name for each in plane.list(Workflow, "team")] == ["mended"]


def random_value(chance, depth=2):
    match chance.randrange(4) if depth else 0:
        case 2:
            return [random_value(chance, depth - 1) for _ in range(chance.randrange(4))]
        case 3:
            return {name: random_value(chance, depth - 1) for name in chance.sample("abc", chance.randrange(4))}
    return chance.choice([0, 1, 1.0, 2.5, True, False, "", "a", "ab"])


def random_schema(chance, dialect, depth=3):
    def part():
        return random_schema(chance, dialect, depth - 1)

    def parts():
        return [part(), part()]

    keywords = {
        "type": lambda: chance.choice(["integer", "string", "array", "object"]),
        "enum": lambda: [random_value(chance, 1)],
        "minimum": lambda: 1,
        "pattern": lambda: "b",
        "required": lambda: ["a"],
        "uniqueItems": lambda: True,
        "maxContains": lambda: 1,
        "additionalProperties": lambda: False,
    }
    if depth:
        keywords |= dict.fromkeys(["not", "if", "then", "else", "contains", "propertyNames", "additionalItems"], part)
        keywords |= dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], parts)
        keywords |= {
            "items": part if dialect == DRAFT_2020 else chance.choice([part, parts]),
            "properties": lambda: {"a": part(), "b": SELF},
            "patternProperties": lambda: {"[bc]": part()},
            "dependencies": lambda: {"a": part()},
            "dependentSchemas": lambda: {"a": part()},
        }
        if dialect == DRAFT_2020:  # in 2019-09, jsonschema misjudges what additionalProperties evaluates
            keywords |= dict.fromkeys(["unevaluatedProperties", "unevaluatedItems"], part)
    return {name: keywords[name]() for name in chance.sample(sorted(keywords), chance.randrange(1, 4))}


@pytest.mark.parametrize("dialect", [DRAFT_4, DRAFT_7, DRAFT_2019, DRAFT_2020])
def test_verdicts_are_those_of_jsonschema(dialect):
    chance = random.Random(0)
    for _ in range(150):
        schema = {"$schema": dialect} | random_schema(chance, dialect)
        oracle = jsonschema.validators.validator_for(schema)(schema)
        for value in (random_value(chance) for _ in range(6)):
            expected = set() if oracle.is_valid(value) else {"contract-mismatch"}
            assert set(codes(denials(schema, value))) == expected, (schema, value)
