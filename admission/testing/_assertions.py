"""Each takes a pipeline, a rule or several, and a request. None passes because nothing ran."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from admission._core import (
    Admission,
    Outcome,
    Pipeline,
    Request,
    Review,
    Step,
    changed_fields,
    is_failure,
    showing_errors,
)
from admission._storage import ObjectIndex, StoreReader
from api_types import Resource
from api_types._internal import R
from fault import Fault
from fault._wording import hint, quote

Rules: TypeAlias = Pipeline | Admission | Iterable[Admission]

__tracebackhide__ = True


def stored(*objects: Resource) -> StoreReader:
    """Return a store that holds these objects, to pass as a request's `store=`."""
    return ObjectIndex(objects)


def assert_allowed(rules: Rules, request: Request[R], *, by: str | None = None) -> R:
    """Assert that the write passes with no warning, and that `by` (or else any rule) ran. Return the object."""
    review, _ = _review(rules, request, by)
    if review.denials or review.warnings:
        raise _failure("expected the write to be allowed", review)
    return review.object


def assert_denied(
    rules: Rules,
    request: Request[Any],
    *,
    by: str | None = None,
    field: str | None = None,
    code: str | None = None,
    match: str | None = None,
) -> Fault:
    """Assert that one error matches all the arguments. `match` is a regular expression. A crash does not count."""
    review, _ = _review(rules, request, by)
    return _pick("an error", review, review.denials, by, field, code, match)


def assert_warned(
    rules: Rules,
    request: Request[Any],
    *,
    by: str | None = None,
    field: str | None = None,
    code: str | None = None,
    match: str | None = None,
) -> Fault:
    """Assert that the write passes, with a warning that matches all the arguments."""
    review, _ = _review(rules, request, by)
    if review.denials:
        raise _failure("expected a warning, but the write was refused", review)
    return _pick("a warning", review, review.warnings, by, field, code, match)


def assert_failed(
    rules: Rules, request: Request[Any], *, by: str | None = None, code: str | None = None, fail_open: bool = False
) -> Fault:
    """Assert that a rule crashed or timed out, which refused the write or, with `fail_open`, only gave a warning."""
    review = _run(rules, request)
    _steps(review, by)
    if fail_open and review.denials:
        raise _failure("expected the rule to fail open, but the write was refused", review)
    failures = [*filter(is_failure, review.warnings if fail_open else review.denials)]
    return _pick("a warning of a failure" if fail_open else "a failure", review, failures, by, None, code, None)


def assert_mutated(rules: Rules, request: Request[R], *, to: R | Mapping[str, Any], by: str | None = None) -> R:
    """Assert that the write passes and is changed to exactly `to`, which is an object or a merge patch."""
    review, steps = _review(rules, request, by)
    if review.denials or not any(step.outcome is Outcome.MUTATED for step in steps):
        raise _failure(f"expected {by or 'some rule'} to mutate the object", review)
    expected = request.object.patch(to) if isinstance(to, Mapping) else to
    if review.object != expected:
        raise _failure(f"the result is not as expected at {', '.join(changed_fields(expected, review.object))}", review)
    return review.object


def assert_idempotent(rules: Rules, request: Request[R]) -> R:
    """Assert that the write passes, and that admitting its result again changes nothing more."""
    first, _ = _review(rules := _pipeline(rules), request, None)
    if first.denials or not any(step.outcome is Outcome.MUTATED for step in first.steps):
        raise _failure("expected a write that is mutated and allowed, or else there is nothing to repeat", first)
    second, _ = _review(rules, attrs.evolve(request, object=first.object), None)
    if second.denials or second.object != first.object:
        raise _failure("a second run did not give the result of the first", second)
    return first.object


def assert_skipped(rules: Rules, request: Request[Any], *, by: str | None = None) -> None:
    """Assert that `by` (or else every rule) does not run, because it does not apply or a rollout exempts it."""
    review = _run(rules, request)
    ran = any(step.outcome is not Outcome.SKIPPED for step in _steps(review, by))
    never_began = review.denials and not any(step.faults for step in review.steps)
    if ran or never_began or not review.steps:
        raise _failure(f"expected {by or 'every rule'} to be skipped", review)


def _pipeline(rules: Rules) -> Pipeline:
    if isinstance(rules, Pipeline):
        return rules
    return Pipeline(rules if isinstance(rules, Iterable) else [rules])


def _run(rules: Rules, request: Request[R]) -> Review[R]:
    with showing_errors():
        return _pipeline(rules).review(request)


def _review(rules: Rules, request: Request[R], by: str | None) -> tuple[Review[R], Sequence[Step]]:
    review = _run(rules, request)
    if all(step.outcome is Outcome.SKIPPED for step in _steps(review, by)):
        raise _failure(f"{by or 'every rule'} was skipped, so nothing was checked", review)
    if any(step.outcome is Outcome.ERRORED for step in review.steps):
        raise _failure("a rule could not check the write", review)
    return review, _steps(review, by)


def _steps(review: Review[Any], by: str | None) -> Sequence[Step]:
    steps = [step for step in review.steps if by in (None, step.admission)]
    if by is not None and not steps:
        raise AssertionError(f"there is no admission {quote(by)}{hint(by, (step.admission for step in review.steps))}")
    return steps


def _pick(what: str, review: Review[Any], faults: Sequence[Fault], *wanted: str | None) -> Fault:
    by, field, code, match = wanted
    for fault in faults:
        fits = by in (None, fault.admission) and field in (None, fault.field) and code in (None, fault.code)
        if fits and re.search(match or "", fault.message):
            return fault
    terms = (
        f" {name}={value!r}" for name, value in zip(("by", "field", "code", "match"), wanted, strict=True) if value
    )
    raise _failure(f"expected {what}{''.join(terms)}", review)


def _failure(headline: str, review: Review[Any]) -> AssertionError:
    lines = [headline]
    for step in review.steps:
        lines.append(f"  {step.admission}: {step.outcome} {', '.join(step.changes) or step.reason or ''}".rstrip())
        lines += [f"    {fault} [{fault.code}]" for fault in step.faults]
    lines += [f"  {fault}" for fault in review.denials if not fault.admission]
    failures = (fault for step in review.steps for fault in step.faults if is_failure(fault))
    error = AssertionError("\n".join(lines))
    error.__cause__ = next(failures, None)
    return error
