"""Our types against the JSON Schemas that aisix publishes, and against the one that we export."""

import functools
import json
import random
import re
from collections import Counter

import jsonschema
import pytest

from admission import Mode, Rollout, pipeline_for, rules
from admission.files import load
from api_types.gateway import KINDS, ApiKey, CachePolicy, Guardrail, Model, ProviderKey
from tests.documents import damage, documents
from tests.objects import document
from tests.test_api_types.kinds import faults
from tests.test_api_types.test_properties import validator
from tests.test_gateway.entries import Walk

pytestmark = pytest.mark.parametrize("kind", KINDS)
REFERENCES_OFF = {each.name: Rollout(Mode.OFF) for each in rules.integrity(KINDS)}
CONSTRAINTS = pipeline_for(KINDS, rollouts=REFERENCES_OFF)
TIME = r"\d{4}-(?!02-3)\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)"


@pytest.fixture
def theirs(shared, kind):
    """Their schema, with the rules in which we are stricter."""
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", kind.kind).lower()
    schema = json.loads((shared / f"public/aisix/schemas/{name}.schema.json").read_text())
    if kind is ApiKey:  # the file layout adds its identity
        schema["properties"]["display_name"] = {"type": "string", "minLength": 1}
        schema["required"].append("display_name")
    if kind is CachePolicy:
        schema["additionalProperties"] = False
    if kind is Guardrail:
        for variant in schema["oneOf"]:
            variant |= {"additionalProperties": False, "properties": schema["properties"] | variant["properties"]}
    if kind is Model:
        schema["definitions"]["OnEmbeddingFailure"]["anyOf"][1]["additionalProperties"] = False
    return schema


def breaks_a_stricter_rule(kind, entry):
    spellings = {"api_key", "secret"} if kind is ProviderKey else {"name", "display_name"}
    expiry = entry.get("expires_at")
    return spellings <= entry.keys() or (isinstance(expiry, str) and not re.fullmatch(TIME, expiry))


@pytest.fixture
def loaded(tmp_path, kind):
    def run(entry):
        (file := tmp_path / "entry.json").write_text(json.dumps({"_format_version": "1", kind.plural: [entry]}))
        return load(file, [kind, ProviderKey, Model, ApiKey], CONSTRAINTS, interpolate=False)

    return run


def walked(schema):
    return list(
        {json.dumps(each): each for each in Walk(schema).values(schema) if each and isinstance(each, dict)}.values()
    )


def declared_in(schema):
    """Every field's name and every enum's value."""
    if isinstance(schema, dict):
        own = {*schema.get("properties", ()), *schema.get("enum", ())}
        return own.union(*map(declared_in, schema.values()))
    return set().union(*map(declared_in, schema)) if isinstance(schema, list) else set()


def test_an_entry_gets_the_same_verdict_from_us_as_from_aisix(kind, theirs, loaded):
    oracle, chance = jsonschema.Draft7Validator(theirs), random.Random(0)
    entries = [(each, oracle.is_valid(each)) for each in walked(theirs)]
    valid = [each for each, verdict in entries if verdict]
    assert declared_in(theirs) <= set(re.findall(r'"([^"]*)"', json.dumps(valid)))
    for _ in range(100):
        mixed = chance.choice(valid) | chance.choice(valid)
        entries += [(each, oracle.is_valid(each)) for each in (mixed, damage(mixed, chance))]
    differing = [
        (entry, verdict)
        for entry, verdict in entries
        if loaded(entry).ok != (verdict and not breaks_a_stricter_rule(kind, entry))
    ]
    assert differing == []
    assert len(valid) < len(entries) / 2


def test_we_have_no_field_or_option_that_aisix_lacks(kind, theirs):
    assert declared_in(validator(kind).schema["properties"]["spec"]) <= {None, *declared_in(theirs)}


def test_the_defaults_are_those_of_aisix(kind, theirs, loaded):
    oracle = jsonschema.Draft7Validator(theirs)
    for entry, path, default in Walk(theirs).defaults(theirs):
        if oracle.is_valid(entry):
            [obj] = loaded(entry).resources
            ours = functools.reduce(lambda at, step: at[step] if step == 0 else getattr(at, step), path, obj.spec)
            if isinstance(default, dict) and default:
                ours = {key: getattr(ours, key) for key in default}
            assert json.dumps(ours) == json.dumps(default), path


def test_the_exported_schema_agrees_with_the_codec(kind, theirs):
    schema, verdicts = validator(kind), Counter()
    specs = [
        {key: each for key, each in entry.items() if key not in kind.collection.identity} for entry in walked(theirs)
    ]
    sample = random.Random(0).sample(specs, min(len(specs), 250))
    for source in [*documents(schema.schema, 150), *(document(kind, "a", **spec) for spec in sample)]:
        found = faults(lambda source=source: kind.from_dict(source).validate())
        assert schema.is_valid(source) == (not found), (found, source)
        verdicts[not found] += 1
    assert min(verdicts[True], verdicts[False]) > 10
