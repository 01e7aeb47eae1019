"""From a question to the response of an AdmissionReview."""

import base64
import json
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from admission._core import Pipeline, Review
from admission.control_plane import generated_name
from admission.kubernetes._subresources import replicas_in, replicas_path
from admission.kubernetes._webhook._checker import Checker
from admission.kubernetes._webhook._live import LiveCluster
from admission.kubernetes._webhook._patch import patch_for, without_unsent
from admission.kubernetes._webhook._question import Question
from admission.kubernetes._webhook._write import Write
from admission.server import Access, status_of, warning_texts
from api_types import Resource
from api_types._internal import Unreadable, assemble, at, kind_info, parse, provenance, same, unchanged, with_metadata
from fault import Fault, Internal

_Decision = tuple[Review[Any], list[dict[str, Any]]]
"""A review, and a JSON patch."""


class Answers:
    """Its methods never raise: whatever goes wrong is a denial."""

    def __init__(
        self, checker: Checker, pipeline: Pipeline, kinds: Sequence[type[Resource]], live: LiveCluster
    ) -> None:
        self._checker, self._pipeline, self._live = checker, pipeline, live
        self._kinds = {kind_info(kind).name: kind for kind in kinds}

    def mutate(self, question: Question) -> dict[str, Any]:
        return self._answer(question, lambda write: self._mutate(write, question), is_raw=True)

    def validate(self, question: Question) -> dict[str, Any]:
        return self._answer(question, lambda write: (self._checker.validate(write), []), is_raw=False)

    def _answer(self, question: Question, decide: Callable[[Write], _Decision], *, is_raw: bool) -> dict[str, Any]:
        access = None
        try:
            access = Access("update", kind := question.kind_among(self._kinds), name=question.name)
            review, patch = decide(question.write(kind, self._live, is_raw=is_raw))
        except Exception as error:
            return _denial(error, access)
        self._pipeline.notify([review])
        answer: dict[str, Any] = {"allowed": True}
        if not review.allowed:
            answer = _denial(Fault.combine(map(_plain, review.denials)), access)
        if review.warnings:
            answer["warnings"] = warning_texts([*map(_plain, review.warnings)], access)
        if patch:
            answer |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
        return answer | {"auditAnnotations": {"review-id": review.id}}

    def _mutate(self, write: Write, question: Question) -> _Decision:
        if write.new is None or (sent := question.sent) is None:
            return self._checker.mutate(write), []
        if question.subresource == "scale":
            return self._mutate_scale(write, sent)
        if write.new.metadata.name:
            return self._mutate_object(write, write.new, sent)
        # The server makes the name only after this. So the rules get one of ours, which stays if the result needs it.
        prefix = write.new.metadata.generate_name or ""
        (review, patch), (_, other) = (
            self._mutate_object(write, with_metadata(write.new, name=generated_name(prefix)), sent) for _ in range(2)
        )
        naming = {"op": "add", "path": "/metadata/name", "value": review.request.name}
        return review, patch if patch == other or not review.allowed else [*patch, naming]

    def _mutate_scale(self, write: Write, scale: dict[str, Any]) -> _Decision:
        """A Scale can carry no change but that of the replicas."""
        review = self._checker.mutate(write)
        replicas = at(review.object.to_dict(), replicas_path(write.key[0])) or 0
        is_changed = review.allowed and replicas != replicas_in(scale)
        return review, [{"op": "add", "path": "/spec", "value": {"replicas": replicas}}] if is_changed else []

    def _mutate_object(self, write: Write, before: Resource, sent: dict[str, Any]) -> _Decision:
        review = self._checker.mutate(attrs.evolve(write, new=_normalized(before, write.old)))
        generated = _generated_keys(before, sent["apiVersion"])
        if not review.allowed or provenance(before).unreadable or (same(before, review.object) and not generated):
            return review, []
        old, new = (each.to_dict(stored=True, api_version=sent["apiVersion"]) for each in (before, review.object))
        return review, patch_for(sent, without_unsent(generated, sent, old) if generated else old, new)


def _generated_keys(obj: Resource, api_version: str) -> set[str | int]:
    """Those of the fields whose default the cluster must store, or each read would make up another."""
    info = kind_info(type(obj))
    version = info.versions.get(api_version)
    return {(version.spelled(path) if version else path)[-1] for path in map(parse, info.generated_paths)}


def _normalized(obj: Resource, old: Resource | None) -> Resource:
    """With what the write changes as a model's validators make it. They leave alone what is decoded as stored."""
    if not kind_info(type(obj)).has_models or provenance(obj).unreadable:
        return obj
    validated = obj.from_dict(obj.to_dict())
    spec, status = (
        getattr(obj if old is not None and unchanged(old, obj, (part,)) else validated, part)
        for part in ("spec", "status")
    )
    normalized: Resource = assemble(type(obj), obj.metadata, spec, status)
    return normalized


def _plain(fault: Fault) -> Fault:
    """The server's advice on an unreadable object is for a store."""
    return (
        Internal(fault.message, code=fault.code, admission=fault.admission) if isinstance(fault, Unreadable) else fault
    )


def _denial(error: Exception, access: Access | None) -> dict[str, Any]:
    status = status_of(error, access)
    if status["code"] in (429, 503):
        status["details"]["retryAfterSeconds"] = 1
    return {"allowed": False, "status": status}
