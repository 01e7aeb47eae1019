import pytest

from admission import DecisionLog, Identity, Mode, Pipeline, Request, Rollout, Validating, builtin, rules
from tests.test_core.kinds import Queue, QueueSpec, short_queues


async def coroutine(*arguments):
    pass


def rule(**members):
    return type("Rule", (Validating,), {"validate": lambda self, request: None} | members)


@pytest.mark.parametrize(
    ("mistake", "offender"),
    [
        (lambda: Pipeline([short_queues, short_queues]), "two rules .*short-queues"),
        (lambda: Pipeline([short_queues], rollouts={"short-queue": Rollout()}), 'did you mean "short-queues"'),
        (lambda: Pipeline([short_queues], rollouts={"short-queues": Mode.WARN}), "short-queues.* a Rollout"),
        (lambda: Pipeline([rule(name="a")]), "Rule is a class"),
        (lambda: Pipeline([rule()()]), "Rule .* no name"),
        (lambda: Pipeline([print]), "print is not a rule"),
        (lambda: Pipeline([rule(name="my rule")()]), "my rule"),
        (lambda: Pipeline([rule(name="a", phase="late")()]), "phase of a"),
        (lambda: Pipeline([rule(name="a", kinds=Queue)()]), "kinds of a"),
        (lambda: Pipeline([rule(name="a", kinds=("Queue",))()]), "kinds of a"),
        (lambda: Pipeline([rule(name="a", kinds=())()]), "kinds of a"),
        (lambda: Pipeline([rule(name="a", kinds=(QueueSpec,))()]), "QueueSpec"),
        (lambda: Pipeline([rule(name="a", operations="create")()]), "operations of a"),
        (lambda: Pipeline([rule(name="a", operations=("CREATE",))()]), "operations of a"),
        (lambda: Pipeline([rule(name="a", validate=coroutine)()]), "a must be a plain function"),
        (lambda: rules.validator(Queue)(coroutine), "coroutine must be a plain function"),
        (lambda: Pipeline([], observers=[coroutine]), "observer .*coroutine"),
        (lambda: Pipeline([], observers=[DecisionLog]), "DecisionLog is a class"),
        (lambda: Pipeline([], observers=["log"]), "observer 'log'"),
        (lambda: builtin.admissions(kv_prober=print), "kvstore-deletion-protection .*has_any"),
        (lambda: Rollout(mode="loud"), "loud"),
        (lambda: Rollout(namespaces="team"), "team"),
        (lambda: Rollout(labels="a in b"), "a in b"),
        (lambda: Identity("ann", "admins"), "admins"),
        (lambda: Request("create", Queue.gvk, {"kind": "Queue"}), "from_dict"),
        (lambda: rules.Immutable(Queue, "spec.brokr"), "brokr"),
        (lambda: rules.Unique(Queue, "spec.max_length"), "max_length"),
        (lambda: rules.MaxSize(Queue, "spec..options", 1), "spec..options"),
        (lambda: rules.Defaults(Queue, {"spec": {"brokr": "a"}}), "brokr"),
        (lambda: rules.Defaults(Queue, {"spec": {"broker": 1}}), "spec.broker"),
        (lambda: rules.Defaults(Queue, {"spec": {"maxLength": 5}}), "spec.maxLength could never apply"),
        (lambda: rules.integrity([Queue]), "unknown kind .Broker"),
    ],
)
def test_a_wiring_mistake_fails_at_construction_and_names_the_offender(mistake, offender):
    with pytest.raises((TypeError, ValueError), match=offender):
        mistake()
