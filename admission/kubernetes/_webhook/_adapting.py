"""The rules that must act otherwise in a cluster than in a control plane, or they would jam it."""

from collections.abc import Iterable, Iterator, Sequence

from admission._core import Admission, Operation, Pipeline, Request, refuse_mistakes
from admission._declared import ReferenceValidity, Validate, wired
from admission.kubernetes._kinds import own_kinds
from admission.kubernetes._own import immutable_parts
from admission.rules import Defaults
from api_types import GVK, Reference, Resource
from api_types._internal import Mention, at, kind_info, with_metadata
from fault import Fault


def for_cluster(pipeline: Pipeline, kinds: Sequence[type[Resource]]) -> Pipeline:
    """With the rules that `kinds` declare, and without those that the API server runs itself."""
    stages = wired(pipeline, kinds)[0].stages
    refuse_mistakes(stages, kinds)  # the cluster sends no other kind, whatever the pipeline was made for
    return Pipeline(
        [_adapted(each.admission, kinds) for each in stages],
        rollouts={each.name: each.rollout for each in stages},
        observers=pipeline.observers,
    )


def is_kubernetes_own(kind: type[Resource]) -> bool:
    return any((kind.gvk.group, kind.kind) == (each.gvk.group, each.kind) for each in own_kinds())


def _adapted(rule: Admission, kinds: Sequence[type[Resource]]) -> Admission:
    if isinstance(rule, Validate):
        return _ValidateOthers(rule, kinds)
    if type(rule) is ReferenceValidity:
        return _NewReferences(rule.name, rule.relations, rule.acyclic)
    return _PossibleDefaults(rule) if type(rule) is Defaults else rule


class _ValidateOthers(Validate):
    """Leaves out the kinds whose constraints the API server has checked."""

    def __init__(self, rule: Validate, kinds: Iterable[type[Resource]]) -> None:
        self.name, self._rule = rule.name, rule
        self._checked = {kind.gvk for kind in kinds if kind_info(kind).follows_kubernetes}

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        return gvk not in self._checked and self._rule.handles(gvk, operation)

    def validate(self, request: Request[Resource]) -> Iterable[Fault] | None:
        return self._rule.validate(request)


class _NewReferences(ReferenceValidity):
    """A stored reference may dangle, if it is older than the webhook or its namespace is being deleted.

    A dry run comes one object at a time, so its target may be among the others, which are not stored either.
    """

    def mentions(self, reference: Reference, request: Request[Resource]) -> Iterable[Mention]:
        kept = set() if request.old is None else {(each.value, each.item) for each in reference.mentions(request.old)}
        return [each for each in super().mentions(reference, request) if (each.value, each.item) not in kept]

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        for fault in super().validate(request):
            if request.dry_run and fault.code in ("reference-not-found", "item-not-found"):
                request.warn(fault.message, fault.field)
            else:
                yield fault


class _PossibleDefaults(Defaults):
    """An object that was stored without defaults that it can no longer take gets only the labels and annotations."""

    def __init__(self, rule: Defaults) -> None:
        self.name, self.kinds, self.operations, self._rule = rule.name, rule.kinds, rule.operations, rule

    def fill(self, obj: Resource) -> Resource:
        return self._rule.fill(obj)

    def mutate(self, request: Request[Resource]) -> Resource:
        filled, old = self.fill(request.object), request.old
        if old is None or filled is request.object or _server_allows(old, self.fill(old)):
            return filled
        return with_metadata(request.object, labels=filled.metadata.labels, annotations=filled.metadata.annotations)


def _server_allows(old: Resource, new: Resource) -> bool:
    if is_kubernetes_own(type(old)):
        before, after = old.to_dict(), new.to_dict()
        return all(at(before, path) == at(after, path) for path in immutable_parts(before))
    if not (info := kind_info(type(old))).follows_kubernetes:
        return True
    try:
        return not info.check_write(new, old, False, lambda message, field: None)  # for a rule such as self == oldSelf
    except Fault:
        return False
