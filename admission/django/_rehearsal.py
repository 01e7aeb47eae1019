"""Asking the rules about unsaved instances, by writing copies of them and rolling that back."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, cast

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db import DataError, IntegrityError, models, transaction

from admission.django._guard import Guarded
from admission.django._internals import save_without_signals
from admission.django._models import Model

_UNFINISHED = IntegrityError, DataError, ObjectDoesNotExist, TypeError, ValueError, ValidationError
"""What the save of an instance raises if that is not yet a row which the database would take."""


def awaits_tenant(guard: Guarded, instance: Any, exclude: Collection[str]) -> bool:
    """Whether the caller has yet to give a new row its tenant, so that the rules would be asked about another."""
    for table in (cast(Model, kind.table) for kind in guard.kinds):
        if table.path and isinstance(instance, table.model) and table.path[0].name in exclude:
            holder = instance
            for field in table.path:
                if holder is None or not holder._state.adding:
                    break
                parent = field.get_cached_value(holder, None) if field.is_relation else None
                if parent is None and not field.primary_key and getattr(holder, field.attname) in (None, ""):
                    return True
                holder = parent
    return False


def dry_run(guard: Guarded, using: str, instances: Sequence[Any]) -> None:
    """Raise what the rules say to these rows as one batch. An unfinished one meets them only when it is saved."""
    copies: dict[int, Any] = {}
    with suppress(*_UNFINISHED), guard._call() as call:
        _rehearse(instances[0], using, copies, lambda: call.batch.undo(None))
        for each in instances[1:]:
            _rehearse(each, using, copies)
        guard._settle(call, dry_run=True)
        transaction.set_rollback(True, using)


def _rehearse(
    instance: Any, using: str, copies: dict[int, Any], forget_parents: Callable[[], None] = lambda: None
) -> None:
    """Write a copy, after the unsaved parents that it has if it is an inline. Those have forms of their own."""
    trial = copies[id(instance)] = object.__new__(type(instance))
    vars(trial).update(instance.__getstate__())  # copy.copy would need the model to be in an installed app
    for field in trial._meta.concrete_fields:
        if isinstance(field, models.FileField):
            vars(trial)[field.attname] = getattr(instance, field.attname).name  # which leaves an upload unsaved
        elif field.is_relation and (parent := field.get_cached_value(trial, None)) is not None and parent._state.adding:
            if id(parent) not in copies:
                _rehearse(parent, using, copies)
            setattr(trial, field.name, copies[id(parent)])
    forget_parents()
    save_without_signals(trial, using)
