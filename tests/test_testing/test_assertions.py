import pytest

from admission import Mode, Pipeline, Request, Rollout, rules
from admission.testing import (
    assert_allowed,
    assert_denied,
    assert_idempotent,
    assert_mutated,
    assert_skipped,
    assert_warned,
)
from tests.objects import make
from tests.test_core.kinds import Broker, Queue, changing, crashes, queue, short_queues

SHORT, LONG, OTHER = (Request.create(obj) for obj in (queue(), queue(maxLength=9000), make(Broker, "main")))
MISROUTED = Request("create", Broker.gvk, queue())
PATCH = {"spec": {"broker": "main"}}
CHANGE = changing(PATCH)
WARNING = Pipeline([short_queues], rollouts={"short-queues": Rollout(Mode.WARN)})
CRASH_WARNING = Pipeline([crashes], rollouts={"crashes": Rollout(Mode.WARN)})


@rules.mutator(Queue)
def grows(request):
    return request.object.patch({"spec": {"maxLength": request.object.spec.max_length + 1}})


def test_a_true_claim_passes_and_returns_what_it_found():
    assert assert_allowed(short_queues, SHORT, by="short-queues") is SHORT.object
    wanted = {"by": "short-queues", "field": "spec.maxLength", "code": "invalid", "match": r"most \d+"}
    assert assert_denied([CHANGE, short_queues], LONG, **wanted).status == 422
    assert assert_warned(WARNING, LONG, **wanted).status == 422
    assert assert_mutated(CHANGE, SHORT, to=PATCH) == assert_mutated(CHANGE, SHORT, to=queue(broker="main"))
    assert assert_idempotent(iter([CHANGE]), SHORT) == queue(broker="main")
    assert_skipped(short_queues, OTHER)


@pytest.mark.parametrize(
    ("claim", "why"),
    [
        (lambda: assert_allowed(short_queues, LONG), "must be at most 5000"),
        (lambda: assert_allowed(WARNING, LONG), "warned"),
        (lambda: assert_allowed(short_queues, OTHER), "nothing was checked"),
        (lambda: assert_allowed([], SHORT), "nothing was checked"),
        (lambda: assert_allowed(short_queues, SHORT, by="short-queue"), 'did you mean "short-queues"'),
        (lambda: assert_denied(short_queues, SHORT), "expected an error"),
        (lambda: assert_denied(WARNING, LONG), "expected an error"),
        (lambda: assert_denied([CHANGE, short_queues], LONG, by="change"), "by='change'"),
        (lambda: assert_denied(short_queues, LONG, field="spec"), "field='spec'"),
        (lambda: assert_denied(short_queues, LONG, code="other"), "code='other'"),
        (lambda: assert_denied(short_queues, LONG, match="6000"), "match='6000'"),
        (lambda: assert_denied(crashes, SHORT), "could not check"),
        (lambda: assert_warned(short_queues, LONG), "was refused"),
        (lambda: assert_warned(WARNING, SHORT), "expected a warning"),
        (lambda: assert_warned(CRASH_WARNING, SHORT), "could not check"),
        (lambda: assert_mutated(short_queues, SHORT, to={}), "to mutate"),
        (lambda: assert_mutated(CHANGE, SHORT, to={"spec": {"broker": "other"}}), "at spec.broker"),
        (lambda: assert_idempotent(grows, SHORT), "second run"),
        (lambda: assert_idempotent(short_queues, SHORT), "nothing to repeat"),
        (lambda: assert_skipped(short_queues, SHORT), "to be skipped"),
        (lambda: assert_skipped(short_queues, OTHER, by="typo"), "no admission"),
        (lambda: assert_skipped(short_queues, MISROUTED), "is for a Broker"),
    ],
)
def test_a_false_or_empty_claim_fails_and_says_why(claim, why):
    with pytest.raises(AssertionError, match=why):
        claim()


def test_a_crash_is_chained_to_the_failure():
    with pytest.raises(AssertionError) as caught:
        assert_allowed(crashes, SHORT)
    assert isinstance(caught.value.__cause__.__cause__, KeyError)
