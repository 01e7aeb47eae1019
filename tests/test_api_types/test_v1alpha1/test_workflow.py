import pytest

from api_types.v1alpha1 import Workflow
from fault import Invalid
from tests.objects import make
from tests.test_api_types.kinds import problems


def steps(**dependencies):
    return [{"name": name, "builtin": {"pass": ""}, "dependsOn": list(on)} for name, on in dependencies.items()]


@pytest.mark.parametrize(
    ("dependencies", "found"),
    [
        ({"d": "bc", "b": "a", "c": "a", "a": ""}, []),
        ({"a": "z"}, [("spec.steps[0].dependsOn[0]", "step-not-found")]),
        ({"a": "a"}, [("spec.steps[0].dependsOn[0]", "step-cycle")]),
        (
            {"a": "b", "b": "c", "c": "b", "d": "ad"},
            [(f"spec.steps[{at}]", "step-cycle") for at in ("1].dependsOn[0", "3].dependsOn[1")],
        ),
    ],
)
def test_steps_depend_on_other_steps_with_one_fault_for_each_cycle(dependencies, found):
    assert problems(Workflow, steps=steps(**dependencies)) == found


def test_a_cycle_is_spelt_out():
    with pytest.raises(Invalid, match='"a" -> "b" -> "c" -> "a"'):
        make(Workflow, "a", steps=steps(a="b", b="c", c="a")).validate()


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("c", None),
        ("a", "invalid"),
        ("b", "invalid"),
        ("d", "invalid"),
        ("z", "step-not-found"),
        ("", "step-not-found"),
    ],
)
def test_the_failure_handler_is_a_step_that_stands_alone(name, code):
    conditional = steps(d="")[0] | {"when": {"condition": "a"}}
    found = problems(Workflow, steps=[*steps(a="", b="a", c=""), conditional], onFailure=name)
    assert found == ([("spec.onFailure", code)] if code else [])


@pytest.mark.parametrize(
    ("schema", "field"),
    [
        (True, None),
        ({"type": "object", "required": ["a"]}, None),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{}]}, None),
        ({"$id": "urn://["}, None),
        ({"items": [{}]}, ".items"),
        ({"properties": {"a": {"type": "text"}}}, ".properties.a.type"),
        ({"pattern": "("}, ".pattern"),
        *(({"$schema": dialect}, ".$schema") for dialect in ("urn:unknown", "urn://[", 1, [])),
        ("object", ""),
    ],
)
def test_a_contract_holds_json_schemas_in_the_spec_and_in_the_status(schema, field):
    found = problems(Workflow, steps=steps(a=""), contract={"input": schema}, status={"contract": {"output": schema}})
    places = [] if field is None else [f"spec.contract.input{field}", f"status.contract.output{field}"]
    assert [path for path, _ in found] == places
