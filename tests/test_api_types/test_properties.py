import contextlib
import json
from collections import Counter
from datetime import datetime
from typing import Annotated

import attrs
import jsonschema
import pytest
from hypothesis import given, settings, strategies as st

from admission.files._salvage import salvage
from api_types import Length, json_schema
from api_types._shape._annotations import record_of
from api_types.v1alpha1 import KINDS
from fault import Fault
from tests.documents import documents
from tests.objects import document
from tests.test_api_types.kinds import Widget, faults, kind_with, nested

ALL = [*KINDS, Widget]

# What `check()` methods, `Distinct(by=...)` and a contract's own dialect find.
BEYOND_A_SCHEMA = {
    "Function": lambda field, code: (field, code) == ("spec.scaling", "out-of-range"),
    "Site": lambda field, code: code == "at-most-one" and field.startswith("spec"),
    "Workflow": lambda field, code: code in ("step-not-found", "step-cycle", "invalid-schema", "invalid"),
}

FORMATS = jsonschema.FormatChecker(())


@FORMATS.checks("date-time", raises=ValueError)
def is_in_the_calendar(value):
    return not isinstance(value, str) or datetime.fromisoformat(value.upper())


def validator(*kinds):
    jsonschema.Draft202012Validator.check_schema(schema := json.loads(json.dumps(json_schema(*kinds))))
    return jsonschema.Draft202012Validator(schema, format_checker=FORMATS)


def declared_faults(kind, source):
    beyond = BEYOND_A_SCHEMA.get(kind.kind, lambda field, code: False)
    return [
        (field, code)
        for field, code in faults(lambda: kind.from_dict(source).validate())
        if not beyond(field, code) and not (code == "duplicate" and not field.endswith("]"))
    ]


@pytest.mark.parametrize("kind", ALL)
def test_the_schema_agrees_with_the_codec(kind):
    schema, verdicts = validator(kind), Counter()
    for source in documents(schema.schema, 600):
        found = declared_faults(kind, source)
        assert schema.is_valid(source) == (not found), (found, source)
        verdicts[not found] += 1
    assert min(verdicts[True], verdicts[False]) > 100


def test_the_schema_of_several_kinds_judges_a_document_by_its_own():
    together, alone = validator(*ALL), {kind.kind: validator(kind) for kind in ALL}
    for source in documents(together.schema, 200):
        assert together.is_valid(source) == any(each.is_valid(source) for each in alone.values())


@pytest.mark.parametrize("default", [(), attrs.Factory(list)])
@pytest.mark.parametrize(("spec", "valid"), [({}, False), ({"value": None}, False), ({"value": [1]}, True)])
def test_a_default_that_its_constraint_refuses_makes_the_field_required(default, spec, valid):
    kind = kind_with(Annotated[list[int], Length(min=1)], default)
    source = document(kind, "a", **spec)
    assert validator(kind).is_valid(source) == (not declared_faults(kind, source)) == valid


@pytest.mark.parametrize("kind", ALL)
def test_decoding_and_encoding_round_trip(kind):
    sources = [
        each for each in documents(json_schema(kind), 150, seed=1) if not faults(lambda e=each: kind.from_dict(e))
    ]
    assert len(sources) > 50
    for obj in map(kind.from_dict, sources):
        again = kind.from_dict(json.loads(json.dumps(obj.to_dict())))
        assert again == obj == attrs.evolve(obj) == obj.patch({})
        assert again.to_dict() == obj.to_dict()


@pytest.mark.parametrize("kind", ALL)
def test_salvage_finds_what_decoding_finds_and_its_result_can_be_validated(kind):
    for source in documents(json_schema(kind), 150, seed=2):
        obj, found = salvage(kind, source)
        assert [problem.code for problem in found] == [code for _, code in faults(lambda s=source: kind.from_dict(s))]
        if obj is not None:
            faults(obj.validate)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=())),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "op", "operand", "$schema", "$id", "$ref"]) | st.text(), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=50)
@given(JSON)
def test_arbitrary_json_anywhere_raises_nothing_but_a_fault(value):
    for kind in ALL:
        places = ["apiVersion", "metadata", "metadata.name", "spec", "status", "status.contract.input"]
        places += [f"spec.{key}" for key in record_of(kind).fields["spec"].shape.fields]
        for source in [value, *(document(kind, "a") | nested(place, value) for place in places)]:
            faults(lambda k=kind, s=source: k.from_dict(s).validate())
            with contextlib.suppress(Fault):
                obj, found = salvage(kind, source)
                assert obj is not None or found
