import json
import traceback
import urllib.request
from collections import Counter

import pytest

from admission import Pipeline, Request, builtin
from api_types.v1alpha1 import Workflow, WorkflowRun
from fault import Internal
from tests.objects import ListOnly, make
from tests.test_core.kinds import BrokenStore, codes

CONTRACT = Pipeline([builtin.WorkflowRunContract()])
STEPS = [{"name": "a", "builtin": {"wait": "1s"}}]
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.fixture(autouse=True)
def nothing_is_fetched(monkeypatch):
    monkeypatch.setattr(urllib.request, "urlopen", lambda *arguments, **options: pytest.fail("fetched a URL"))


def run(**spec):
    return make(WorkflowRun, "run", **{"workflow": "flow"} | spec)


def under(schema):
    return ListOnly(make(Workflow, "flow", steps=STEPS, status={"contract": {"input": schema}}))


def denials(schema, value):
    return CONTRACT.review(Request.create(run(input=value), store=under(schema))).denials


@pytest.mark.parametrize(("extra", "found"), [(0, []), (1, ["too-large"])])
def test_an_input_may_be_exactly_one_mebibyte(extra, found):
    request = Request.create(run(input="é" * ((1 << 19) - 1) + "x" * extra), store=ListOnly())
    assert codes(Pipeline(builtin.admissions()).review(request).denials) == found


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"paused": True, "cancel": True}, []),
        ({"input": [True]}, ["too-large", "contract-mismatch"]),
        ({"workflow": "other"}, ["too-large"]),
    ],
)
def test_an_update_is_checked_only_if_it_changes_input_or_workflow(change, found):
    old = run(input=[1])
    request = Request.update(old.patch({"spec": change}), old, store=under({"type": "object"}))
    assert codes(Pipeline(builtin.admissions(max_run_input=1)).review(request).denials) == found


@pytest.mark.parametrize(
    ("schema", "value", "fields"),
    [
        ({"type": "object"}, None, []),
        ({"required": ["a", "b"]}, None, [".a", ".b"]),
        ({"properties": {"a": {"items": {"type": "integer"}}}}, {"a": [1, True, "hunter2"]}, [".a[1]", ".a[2]"]),
        ({"additionalProperties": False, "patternProperties": {"^x": {}}}, {"x1": 1, "a.b": "hunter2"}, ['["a.b"]']),
        ({"dependentRequired": {"a": ["b"]}}, {"a": "hunter2"}, [".b"]),
        ({"maxItems": 1, "uniqueItems": True}, ["hunter2"] * 2, ["", ""]),
        ({"enum": ["a"], "pattern": "^a", "not": {}, "anyOf": [False]}, "hunter2", [""] * 4),
        ({"$defs": {"n": {"type": "number"}}, "items": {"$ref": "#/$defs/n"}}, ["hunter2"], ["[0]"]),
        ({"$schema": DRAFT_7, "items": [{"type": "number"}]}, ["hunter2", "x"], ["[0]"]),
        (False, "hunter2", [""]),
    ],
)
def test_each_mismatch_has_its_path_and_quotes_no_value(schema, value, fields):
    found = denials(schema, value)
    assert [(fault.status, fault.field) for fault in found] == [(422, f"spec.input{field}") for field in fields]
    assert "hunter2" not in repr(found)


def test_a_missing_property_is_named():
    assert '"customer"' in denials({"required": ["customer"]}, {})[0].message


@pytest.mark.parametrize(
    ("store", "spec"),
    [
        (ListOnly(), {}),
        (ListOnly(make(Workflow, "flow", steps=STEPS, contract={"input": False})), {}),
        (ListOnly(make(Workflow, "flow", steps=STEPS, status={"contract": {"output": False}})), {}),
        (under(False), {"namespace": "far"}),
        (under(False), {"replay": {"run": "old", "from": "a"}}),
    ],
)
def test_a_run_with_no_cached_contract_or_a_replay_is_allowed(store, spec):
    assert CONTRACT.review(Request.create(run(**spec), store=store)).allowed


def test_a_failed_read_of_the_parent_is_not_a_missing_parent():
    assert codes(CONTRACT.review(Request.create(run(), store=BrokenStore())).denials) == ["store-failed"]


@pytest.mark.parametrize(
    "schema",
    [{"type": "nope"}, {"pattern": "("}, {"$ref": "#/gone"}, {"$ref": "#"}, {"$ref": "https://schemas.invalid/a"}],
)
def test_an_unusable_contract_is_internal_and_leaks_no_input(schema):
    request = Request.create(run(input="hunter2"), store=under(schema))
    with pytest.raises(Internal, match="unusable") as caught:
        CONTRACT.admit(request)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_the_json_schema_test_suite_agrees(shared):
    tally, unexplained = Counter(), []
    for file in sorted((shared / "public/json-schema-suite").glob("*.json")):
        for group in json.loads(file.read_text(encoding="utf-8")):
            text = json.dumps(group["schema"])
            for case in group["tests"]:
                found = set(codes(denials(group["schema"], case["data"])))
                if found == (set() if case["valid"] else {"contract-mismatch"}):
                    tally["agree"] += 1
                elif found == {"unusable-contract"} and "localhost:1234" in text:
                    tally["remote reference"] += 1
                elif case["data"] is None:
                    tally["null input"] += 1
                else:
                    unexplained.append((file.name, group["description"], case["description"], found))
    print(dict(tally))
    assert not unexplained
    assert tally["agree"] > 0.9 * tally.total()


@pytest.mark.parametrize(
    ("schema", "given", "message"),
    [
        ({"$schema": "http://json-schema.org/draft-04/schema#", "maximum": 3, "exclusiveMaximum": True}, 3, "below 3"),
        ({"propertyNames": {"maxLength": 3}}, {"long": 1}, "a property whose name"),
        ({"properties": {"propertyNames": {"maxLength": 3}}}, {"propertyNames": "long"}, "at most 3 characters"),
    ],
)
def test_a_mismatch_says_what_the_contract_really_asks(schema, given, message):
    [fault] = denials(schema, given)
    assert message in fault.message
