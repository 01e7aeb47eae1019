"""Rules that look beyond one object, under a rollout."""

import itertools

import pytest

from admission import ControlPlane, Pipeline, Request, Rollout, builtin, rules
from admission.stores import open_store
from admission.testing import stored
from api_types.v1alpha1 import Workflow, WorkflowRun
from fault import Conflict, Forbidden
from tests.objects import make
from tests.test_core.kinds import KINDS, Queue, queue


@pytest.mark.parametrize(
    ("rule", "refusal"), [(rules.Quota(Queue, 1), Forbidden), (rules.Unique(Queue, "spec.maxLength"), Conflict)]
)
def test_an_exempt_object_still_counts_wherever_it_stands_in_a_set(rule, refusal):
    pipeline = Pipeline([rule], rollouts={rule.name: Rollout(labels="checked")})
    for objects in itertools.permutations([queue("a", metadata={"labels": {"checked": ""}}), queue("b")]):
        with pytest.raises(refusal) as caught:
            ControlPlane(open_store("memory:", KINDS), pipeline).apply(objects)
        assert [leaf.resource for leaf in caught.value.leaves()] == ["Queue team/a"]


@pytest.mark.parametrize(("change", "fields"), [({"b": 2}, []), ({"a": 2}, ["spec.input.a"])])
def test_a_ratchet_excuses_an_old_mismatch_with_a_contract(change, fields):
    contract = {"contract": {"input": {"properties": {"a": {"type": "string"}}}}}
    workflow = make(Workflow, "w", status=contract, steps=[{"name": "s", "builtin": {"wait": "1s"}}])
    run = make(WorkflowRun, "r", workflow="w", input={"a": 1, "b": 1})
    pipeline = Pipeline(builtin.admissions(), rollouts={"workflowrun-contract": Rollout(ratchet=True)})
    review = pipeline.review(Request.update(run.patch({"spec": {"input": change}}), run, store=stored(workflow, run)))
    assert [denial.field for denial in review.denials] == fields
