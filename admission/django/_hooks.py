"""Where the guard enters Django, which has no signal for most writes.

Every write passes one of three compilers, and is checked there as a batch by itself. The other hooks only make one
batch of the statements of a call, so a call that they miss is still checked. Without a guard they all do nothing.
"""

import functools
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from django.contrib.admin import ModelAdmin
from django.db import models, router
from django.forms import BaseModelForm

from admission.django import _forms, _internals as internals, _statements
from admission.django._guard import GUARDS, active
from admission.django._internals import Method, Methods
from fault import Fault


@functools.cache
def install() -> None:
    internals.SELECT.wrap(_statements.select)
    internals.INSERT.wrap(_statements.insert)
    internals.UPDATE.wrap(_statements.change)
    internals.DELETE.wrap(_statements.change)

    internals.SAVE.wrap(_save)
    internals.SAVE_TABLE.wrap(_save_table)
    Methods(models.QuerySet, "update").wrap(_update)
    Methods(models.QuerySet, "bulk_create").wrap(_bulk_create)
    Methods(models.QuerySet, "bulk_update").wrap(_bulk_update)
    internals.DELETE_COLLECTED.wrap(_delete)
    internals.RELATED_MANAGER.wrap(_related_manager)
    internals.LOAD.wrap(_load)
    internals.MIGRATE.wrap(_migrate)

    internals.SAVEPOINT.wrap(_savepoint)
    internals.END.wrap(_end)
    internals.LEAVE_BLOCK.wrap(_leave_block)

    Methods(models.Model, "full_clean").wrap(_forms.clean_instance)
    Methods(BaseModelForm, "full_clean").wrap(_forms.clean_form)
    internals.SAVE.wrap(_forms.save)
    internals.ADMIN_FORM.wrap(_forms.admin_form)
    Methods(ModelAdmin, "changelist_view").wrap(_forms.admin_list)
    Methods(ModelAdmin, "message_user").wrap(_forms.admin_message)
    internals.ADMIN_ACTION.wrap(_forms.admin_action)


def _save(save: Method, self: Any, *arguments: Any, **options: Any) -> None:
    guard = active(options.get("using") or router.db_for_write(type(self), instance=self))
    names = options.get("update_fields") or [each.name for each in self._meta.concrete_fields]
    is_new = options.get("force_insert") is True or self.pk is None
    is_watched = guard and (guard._holds(type(self)) if is_new else guard._reaches(type(self), names))
    with guard._call([self], owner=self) if guard and is_watched else nullcontext():
        save(self, *arguments, **options)


def _save_table(save: Method, self: Any, *arguments: Any, **options: Any) -> Any:
    """The check follows the last table at once, so that `post_save` hears of no refused row."""
    updated = save(self, *arguments, **options)
    guard = GUARDS.get(internals.last_table_in(self, *arguments, **options) or "")
    if guard and (call := guard._transaction().call) and call.owner is self:
        guard._settle(call)
    return updated


def _update(update: Method, self: Any, /, **values: Any) -> Any:
    guard = active(internals.alias_for_write(self))
    with guard._call() if guard and guard._reaches(self.model, values) else nullcontext():
        return update(self, **values)


def _bulk_create(create: Method, self: Any, objs: Iterable[Any], *arguments: Any, **options: Any) -> Any:
    guard = active(internals.alias_for_write(self))
    with guard._call(objs := [*objs]) if guard and guard._holds(self.model) else nullcontext():
        return create(self, objs, *arguments, **options)


def _bulk_update(update: Method, self: Any, objs: Iterable[Any], fields: Any, *arguments: Any, **options: Any) -> Any:
    guard, fields = active(internals.alias_for_write(self)), [*(fields or ())]
    with guard._call(objs := [*objs]) if guard and guard._reaches(self.model, fields) else nullcontext():
        return update(self, objs, fields, *arguments, **options)


def _delete(delete: Method, self: Any) -> Any:
    guard, (deleted, fields, instances) = active(self.using), internals.collected(self)
    is_watched = guard and (
        any(guard.cascades.watches(each._meta.db_table, None) for each in deleted)
        or any(guard._reaches(each.model, [each.name]) for each in fields)
    )
    with guard._call(instances) if guard and is_watched else nullcontext():
        return delete(self)


def _related_manager(get: Method, *arguments: Any, **options: Any) -> Any:
    """Django makes a class for each relation, when that is first used."""
    found = get(*arguments, **options)
    if isinstance(found, models.Manager) and "is_hooked" not in vars(cls := type(found)):
        cls.is_hooked = True  # type: ignore[attr-defined]
        creates = ("create", "get_or_create", "update_or_create") if hasattr(found, "through") else ()
        Methods(cls, "add", "remove", "clear", "set", "set_base", *creates).wrap(_related_write)
        Methods(cls, "__call__").wrap(_related_manager)
    return found


def _related_write(write: Method, self: Any, /, *arguments: Any, **options: Any) -> Any:
    model = getattr(self, "through", self.model)
    guard = active(router.db_for_write(model, instance=self.instance))
    instances = (each for each in arguments if isinstance(each, models.Model))
    try:
        with guard._call(instances) if guard and guard._reaches(model, None) else nullcontext():
            return write(self, *arguments, **options)
    except Fault as fault:
        if hasattr(self, "through"):  # its errors name the columns of that table, which no serializer has
            vars(fault)["relation"] = internals.attribute_of(self)
        raise


def _load(load: Method, self: Any, *arguments: Any) -> Any:
    """Fixtures may refer to rows that come later."""
    with guard._call() if (guard := active(self.using)) else nullcontext():
        return load(self, *arguments)


def _migrate(migrate: Method, self: Any, *arguments: Any, **options: Any) -> Any:
    with guard._off() if (guard := active(self.connection.alias)) else nullcontext():
        return migrate(self, *arguments, **options)


def _savepoint(method: Method, self: Any, *arguments: Any, **options: Any) -> Any:
    made = method(self, *arguments, **options)
    if guard := GUARDS.get(self.alias):
        state, name = guard._transaction(self), next(iter((*arguments, *options.values())), made)
        {"savepoint": state.save, "savepoint_commit": state.release}.get(method.__name__, state.restore)(name)
    return made


def _end(method: Method, self: Any) -> None:
    method(self)
    if guard := GUARDS.get(self.alias):
        guard._transaction(self).end(committed=method.__name__ == "commit")


def _leave_block(leave: Method, self: Any, *exception: Any) -> Any:
    with guard._transaction().leaving_block() if (guard := GUARDS.get(self.using or "default")) else nullcontext():
        return leave(self, *exception)
