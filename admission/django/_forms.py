"""Refusals on forms: `full_clean` asks the rules, and the admin shows a form again if its save is refused."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any

import attrs
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import router, transaction
from django.forms.formsets import DELETION_FIELD_NAME

from admission._core import Phase
from admission._storage import setting
from admission.django._calls import Call
from admission.django._guard import GUARDS, Guarded, active
from admission.django._internals import Method
from admission.django._rehearsal import awaits_tenant, dry_run
from admission.django._web import column_of, refusal_in, sentence
from fault import Fault, Internal

_WORDED_BY_FORMS = {"invalid", "required", "missing", "empty", "incomplete", "overflow", "contradiction"}
"""A form replaces the message of an error that has one of its own codes. Its others have an underscore."""


@attrs.define
class _Submission:
    """What one run of an admin's view has done."""

    forms: list[Any] = attrs.field(factory=list)
    """Those that it has cleaned, in order."""
    refused: dict[Fault, Any] = attrs.field(factory=dict)
    """The instance whose save raised each fault."""
    found: list[Fault] = attrs.field(factory=list)
    """The errors that a save or a `full_clean` has raised."""
    call: Call | None = None
    """The batch of all its saves, if they are one."""
    errors: dict[tuple[type, str | None], dict[str, list[ValidationError]]] = attrs.field(factory=dict)
    """What an earlier run left to be shown, by the model and the prefix of the form."""

    def leaves_it_to_the_save(self) -> bool:
        """The errors are known already, or an earlier form will have changed a row by the time this one is saved."""
        return bool(self.errors) or any(
            not each.instance._state.adding and each.has_changed() for each in self.forms[:-1]
        )

    def kept_forms(self) -> list[Any]:
        return [each for each in self.forms if not each.cleaned_data.get(DELETION_FIELD_NAME)]

    def is_better_together(self, guard: Guarded, using: str) -> bool:
        """Whether the errors of single rows are gone when all are one batch. A gate's refusal is final."""
        instances = [each.instance for each in self.kept_forms() if each is self.forms[0] or each.has_changed()]
        gates = {each.name for each in guard.pipeline.stages if each.phase is Phase.GATE}
        codes = {each.code for each in self.found}
        if len(instances) < 2 or not codes or any(each.admission in gates for each in self.found):
            return False
        try:
            dry_run(guard, using, instances)
        except Fault as fault:
            return all(each.status < Internal.status and each.code not in codes for each in fault.leaves())
        return True


_submission = ContextVar[_Submission | None]("submission", default=None)


def clean_instance(clean: Method, self: Any, exclude: Any = None, *arguments: Any, **options: Any) -> None:
    """The rules are asked by a save that sends no signals and is rolled back. An open batch has no end state yet."""
    clean(self, exclude := {*(exclude or ())}, *arguments, **options)
    guard, submission = active(using := router.db_for_write(type(self), instance=self)), _submission.get()
    if not (guard and guard._holds(type(self))) or guard._transaction().call:
        return
    if (submission and submission.leaves_it_to_the_save()) or awaits_tenant(guard, self, exclude):
        return
    try:
        dry_run(guard, using, [self])
    except Fault as fault:
        if exclude and any(each.code == "admission-crashed" for each in fault.leaves()):
            return  # a rule may have met a field that is invalid or not yet set, and will crash again if not
        if fault.status >= Internal.status:
            raise
        # As in Django's own validation, a field in `exclude` has no errors: the caller may yet set it.
        found = _by_field(fault, self, [each.name for each in self._meta.concrete_fields])
        if errors := {name: each for name, each in found.items() if name not in exclude}:
            if submission:
                excluded = {each.attname for each in self._meta.concrete_fields if each.name in exclude}
                submission.found += (each for each in fault.leaves() if column_of(each) not in excluded)
            raise ValidationError(errors) from fault


def _by_field(fault: Fault, instance: Any, shown: Collection[str]) -> dict[str, list[ValidationError]]:
    """An error that is about none of the `shown` fields of the instance says what it is about."""
    names, errors = {each.attname: each.name for each in instance._meta.concrete_fields}, defaultdict(list)
    for each in fault.leaves():
        code = f"admission-{each.code}" if each.code in _WORDED_BY_FORMS or "_" in each.code else each.code
        if (name := names.get(column_of(each), "")) in shown:
            errors[name].append(ValidationError(each.message, code))
        else:
            errors[NON_FIELD_ERRORS].append(ValidationError(sentence(each), code))
    return dict(errors)


def admin_form(view: Method, self: Any, request: Any, *arguments: Any, **options: Any) -> Any:
    """After a refusal the view runs again, and a form that now has the errors keeps it from saving."""
    run = functools.partial(view, self, request, *arguments, **options)
    if request.method != "POST" or not GUARDS:
        return run()
    try:
        with setting(_submission, first := _Submission()):
            return _submit(run, first, router.db_for_write(self.model), has_uploads=bool(request.FILES))
    except (Fault, ValidationError) as error:
        if (fault := refusal_in(error)) is None or not first.forms:
            raise
    own = [each for each in first.forms if each.instance is first.refused.get(fault)]
    form = (own or first.forms)[0]
    is_alone = own and not any(each.resource for each in fault.leaves())
    errors = _by_field(fault, form.instance, [each.name for each in form.visible_fields() if is_alone])
    with setting(_submission, _Submission(errors={(type(form.instance), form.prefix): errors})):
        return run()


def _submit(run: Callable[[], Any], submission: _Submission, using: str, *, has_uploads: bool) -> Any:
    """Rows that need each other are saved as one batch, if the view stopped before it had saved any of them.

    Others are saved one by one, so that a gate finds the parent of an inline and an error finds its form.
    """
    guard = active(using)
    try:
        with transaction.atomic(using):
            page = run()
    except Fault as fault:
        is_first = any(each.instance is submission.refused.get(fault) for each in submission.forms[:1])
        # The save has stored the uploads, and may have moved them away.
        if has_uploads or not (guard and is_first and submission.is_better_together(guard, using)):
            raise
    else:
        has_stopped = any(each.errors for each in submission.kept_forms())
        if not (guard and has_stopped and submission.is_better_together(guard, using)):
            return page
    with guard._call() as submission.call:
        return run()


def admin_message(tell: Method, self: Any, *arguments: Any, **options: Any) -> None:
    """The check of a submission's batch comes before the message that it was saved."""
    submission = _submission.get()
    if submission and submission.call and (guard := active(router.db_for_write(self.model))):
        guard._settle(submission.call)
    tell(self, *arguments, **options)


def admin_list(view: Method, self: Any, request: Any, *arguments: Any, **options: Any) -> Any:
    if self.list_editable and "_save" in request.POST:
        return admin_form(view, self, request, *arguments, **options)
    return view(self, request, *arguments, **options)


def clean_form(clean: Method, self: Any) -> None:
    submission = (self.is_bound and _submission.get()) or _Submission()
    submission.forms.append(self)
    clean(self)
    if errors := submission.errors.get((type(self.instance), self.prefix)):
        self.add_error(None, errors)


def save(method: Method, self: Any, *arguments: Any, **options: Any) -> None:
    try:
        method(self, *arguments, **options)
    except Fault as fault:
        if submission := _submission.get():
            submission.refused.setdefault(fault, self)
            submission.found += fault.leaves()
        raise


def admin_action(respond: Method, self: Any, request: Any, *arguments: Any, **options: Any) -> Any:
    """The admin logs "delete selected" before it deletes, and outside any transaction."""
    using = router.db_for_write(self.model)
    is_delete = active(using) and "delete_selected" in request.POST.getlist("action") and request.POST.get("post")
    with transaction.atomic(using) if is_delete else nullcontext():
        return respond(self, request, *arguments, **options)
