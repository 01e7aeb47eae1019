import json
import logging

import pytest

from admission import DecisionLog, Identity, Mode, Operation, Pipeline, Request, Rollout, Validating
from fault import Invalid
from tests.test_core.kinds import Queue, changing, checking, codes, crashes, queue, short_queues

PROD = {"labels": {"env": "prod"}}


def review(rule, rollout, request):
    return Pipeline([rule], rollouts={rule.name: rollout}).review(request)


@pytest.mark.parametrize(
    ("rule", "mode", "allowed", "warnings", "outcome"),
    [
        (short_queues, Mode.ENFORCE, False, [], "denied"),
        (short_queues, Mode.WARN, True, ["invalid"], "warned"),
        (short_queues, Mode.AUDIT, True, [], "warned"),
        (short_queues, Mode.OFF, True, [], "skipped"),
        (crashes, Mode.ENFORCE, False, [], "errored"),
        (crashes, Mode.WARN, True, ["admission-crashed"], "errored"),
        (crashes, Mode.AUDIT, True, [], "errored"),
        (changing({"spec": {"maxLength": 1}}), Mode.WARN, True, ["would-mutate"], "warned"),
        (changing({"spec": {"maxLength": 1}}), Mode.AUDIT, True, [], "warned"),
        (changing({"metadata": {"name": "other"}}), Mode.WARN, True, ["illegal-mutation"], "errored"),
    ],
)
def test_only_enforce_blocks_or_changes_a_write(rule, mode, allowed, warnings, outcome):
    found = review(rule, Rollout(mode=mode), request := Request.create(queue(maxLength=9000)))
    [step] = found.steps
    assert (found.allowed, codes(found.warnings), step.outcome, step.mode) == (allowed, warnings, outcome, mode)
    assert found.object is request.object


@pytest.mark.parametrize(
    ("mode", "warnings", "outcome"),
    [(Mode.WARN, ["invalid"], "warned"), (Mode.AUDIT, [], "warned"), (Mode.OFF, [], "skipped")],
)
def test_a_crash_in_handles_blocks_nothing_unless_enforced(mode, warnings, outcome):
    class Undecided(Validating):
        name = "undecided"

        def handles(self, gvk, operation):
            raise KeyError(gvk)

        def validate(self, request):
            yield Invalid("is not wanted")

    found = review(Undecided(), Rollout(mode), Request.create(queue()))
    assert found.allowed
    assert codes(found.warnings) == warnings
    assert [step.outcome for step in found.steps] == [outcome]


def test_an_admission_that_is_off_handles_nothing():
    pipeline = Pipeline([short_queues], rollouts={"short-queues": Rollout(Mode.OFF)})
    assert not pipeline.handles(Queue.gvk, Operation.CREATE)


@pytest.mark.parametrize(
    ("rollout", "reason"),
    [
        (Rollout(namespaces=["team"]), None),
        (Rollout(namespaces=["other"]), "namespace not selected"),
        (Rollout(exempt_namespaces=["team"]), "exempt namespace"),
        (Rollout(labels={"env": "prod"}), None),
        (Rollout(labels="env in (dev,test)"), "labels not selected"),
        (Rollout(exempt_subjects=["ann"]), "exempt subject"),
        (Rollout(exempt_groups=["admins"]), "exempt group"),
        (Rollout(exempt_subjects=["admins"], exempt_groups=["ann"]), None),
    ],
)
def test_selectors_and_exemptions_show_in_the_review(rollout, reason):
    request = Request.create(queue(maxLength=9000, metadata=PROD), identity=Identity("ann", ["admins"]))
    found = review(short_queues, rollout, request)
    assert (found.allowed, found.steps[0].reason) == (reason is not None, reason)


@pytest.mark.parametrize(("old", "new"), [(PROD, None), (None, PROD)])
def test_a_label_on_the_old_or_the_new_object_selects_it(old, new):
    request = Request.update(queue(maxLength=9000, metadata=new), queue(metadata=old))
    assert not review(short_queues, Rollout(labels="env=prod"), request).allowed


def always(field):
    return checking(lambda request: [Invalid("wrong", field=field)])


@pytest.mark.parametrize(
    ("rule", "old", "new", "excused"),
    [
        (short_queues, {"maxLength": 9000}, {"maxLength": 9000, "broker": "b"}, True),
        (short_queues, {"maxLength": 9000}, {"maxLength": 8000}, False),
        (short_queues, {}, {"maxLength": 9000}, False),
        (always(None), {}, {"metadata": PROD}, True),
        (always(None), {}, {"broker": "b"}, False),
        (always("spec.options"), {"options": 1}, {"options": True}, False),
        (always("spec.aliases[0]"), {"aliases": ["a"]}, {"aliases": ["a", "b"]}, True),
        (always("spec.max_length"), {}, {"maxLength": 1}, False),
        (always("not [a path"), {}, {"maxLength": 1}, False),
        (
            checking(lambda r: r.object.spec.broker and [Invalid("new", field="spec.aliases")]),
            {},
            {"broker": "b"},
            False,
        ),
        (crashes, {}, {}, False),
    ],
)
def test_a_ratchet_excuses_only_an_old_fault_at_an_unchanged_field(rule, old, new, excused):
    found = review(rule, Rollout(ratchet=True), Request.update(queue(**new), queue(**old)))
    assert (found.allowed, "ratchet" in (found.steps[0].reason or "")) == (excused, excused)


def test_a_ratchet_excuses_no_create():
    assert not review(short_queues, Rollout(ratchet=True), Request.create(queue(maxLength=9000))).allowed


def test_a_ratchet_lets_the_new_faults_of_a_rule_stand():
    rule = checking(lambda r: [Invalid("no", field=f"spec.aliases[{n}]") for n in range(len(r.object.spec.aliases))])
    found = review(rule, Rollout(ratchet=True), Request.update(queue(aliases=["a", "b"]), queue(aliases=["a"])))
    assert [fault.field for fault in found.denials] == ["spec.aliases[1]"]


def test_observers_get_every_review_and_cannot_change_the_verdict(caplog):
    seen = []
    pipeline = Pipeline([short_queues], observers=[lambda review: {}["hunter2"], seen.append])
    pipeline.admit(Request.create(queue()))
    with pytest.raises(Invalid):
        pipeline.admit(Request.create(queue(maxLength=9000)))
    assert [each.allowed for each in seen] == [True, False]
    assert "KeyError" in caplog.text
    assert "hunter2" not in caplog.text


def test_the_decision_log_is_one_line_of_codes_and_fields(caplog):
    admissions = [changing({"spec": {"options": "hunter2"}}), short_queues, crashes]
    rollouts = {"crashes": Rollout(exempt_groups=["ops"])}
    with caplog.at_level(logging.INFO, "admission.decisions"):
        request = Request.create(queue(maxLength=9000), identity=Identity("ann\nforged", ["ops"]), dry_run=True)
        review = Pipeline(admissions, rollouts=rollouts, observers=[DecisionLog()]).review(request)
    [line] = "\n".join(caplog.messages).splitlines()
    faults = [{"code": "invalid", "field": "spec.maxLength"}]
    assert json.loads(line) == {
        "id": review.id,
        "allowed": False,
        "committed": False,
        "operation": "create",
        "kind": "Queue",
        "namespace": "team",
        "name": "jobs",
        "subject": "ann\nforged",
        "dryRun": True,
        "steps": [
            {"admission": "change", "outcome": "mutated", "mode": "enforce", "changes": ["spec.options"]},
            {"admission": "short-queues", "outcome": "denied", "mode": "enforce", "faults": faults},
            {"admission": "crashes", "outcome": "skipped", "mode": "enforce", "reason": "exempt group"},
        ],
    }
