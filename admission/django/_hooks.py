"""Where the guard enters Django, which has no signal for most writes.

Every write passes one of three compilers, and is checked there as a batch by itself. The other hooks only make one
batch of the statements of a call, so a call that they miss is still checked. Without a guard they all do nothing.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import Any

from django.contrib.admin import ModelAdmin
from django.core.management.commands import loaddata
from django.db import DataError, IntegrityError, models, router, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models.deletion import Collector
from django.db.models.fields.related_descriptors import ReverseManyToOneDescriptor
from django.db.models.sql import compiler

from admission.django._guard import GUARDS
from admission.django._statements import active, change, insert
from admission.django._web import validation_error
from fault import Fault, Internal

_Method = Callable[..., Any]
_RELATED_WRITES = ("add", "remove", "clear", "set", "set_base")


@functools.cache
def install() -> None:
    _wrap(compiler.SQLInsertCompiler, ["execute_sql"], insert)
    _wrap(compiler.SQLUpdateCompiler, ["execute_sql", "execute_returning_sql"], change)
    _wrap(compiler.SQLDeleteCompiler, ["execute_sql"], change)
    _wrap(models.Model, ["save_base"], _save_base)
    _wrap(models.Model, ["full_clean"], _full_clean)
    _wrap(models.Model, ["_save_table"], _save_table)
    _wrap(models.QuerySet, ["update"], _update)
    _wrap(models.QuerySet, ["bulk_create", "bulk_update"], _bulk)
    _wrap(Collector, ["delete"], _delete)
    _wrap(ReverseManyToOneDescriptor, ["__get__"], _related_manager)  # many-to-many and generic relations inherit it
    _wrap(loaddata.Command, ["loaddata"], _load)
    _wrap(MigrationExecutor, ["migrate"], _migrate)
    _wrap(ModelAdmin, ["response_action"], _admin_action)
    _wrap(BaseDatabaseWrapper, ["savepoint", "savepoint_commit", "savepoint_rollback"], _savepoint)
    _wrap(BaseDatabaseWrapper, ["commit", "rollback", "close"], _end)
    _wrap(transaction.Atomic, ["__exit__"], _leave_block)


def _wrap(cls: type, names: Iterable[str], hook: _Method) -> None:
    """The hook gets the method, and then its arguments. Not every version of Django has every method."""

    def hooked(method: _Method) -> _Method:
        return functools.wraps(method)(lambda *arguments, **options: hook(method, *arguments, **options))

    for name in names:
        if hasattr(cls, name):
            setattr(cls, name, hooked(getattr(cls, name)))


def _save_base(
    save: _Method,
    self: Any,
    raw: bool = False,
    force_insert: Any = False,
    force_update: bool = False,
    using: str | None = None,
    update_fields: Any = None,
) -> None:
    guard = active(using := using or router.db_for_write(type(self), instance=self))
    names = update_fields or [each.name for each in self._meta.concrete_fields]
    is_new = force_insert is True or self.pk is None
    with contextlib.ExitStack() as stack:
        if guard and (guard._holds(type(self)) if is_new else guard._reaches(type(self), names)):
            stack.enter_context(guard._call(owner=self)).note([self])
        save(
            self,
            raw=raw,
            force_insert=force_insert,
            force_update=force_update,
            using=using,
            update_fields=update_fields,
        )


def _save_table(save: _Method, self: Any, raw: bool = False, cls: Any = None, *arguments: Any, **options: Any) -> Any:
    """The instance's own table is the last. The check follows at once, so that `post_save` hears of no refused row."""
    guard = GUARDS.get(arguments[2] if arguments[2:] else options.get("using", ""))
    call = guard._transaction().call if guard else None
    if not (guard and call and call.owner is self and cls is self._meta.concrete_model):
        return save(self, raw, cls, *arguments, **options)
    updated = save(self, raw, cls, *arguments, **options)
    guard._settle(call)
    return updated


def _alias_for(queryset: Any) -> str:
    return str(queryset._db or router.db_for_write(queryset.model, **queryset._hints))


def _update(update: _Method, self: Any, /, **values: Any) -> Any:
    guard = active(_alias_for(self))
    with guard._call() if guard and guard._reaches(self.model, values) else contextlib.nullcontext():
        return update(self, **values)


def _bulk(write: _Method, self: Any, objs: Iterable[Any], *arguments: Any, **options: Any) -> Any:
    guard, is_update = active(_alias_for(self)), write.__name__ == "bulk_update"
    if guard and is_update:
        fields = [*(arguments[0] if arguments else options.pop("fields", ()))]
        arguments = fields, *arguments[1:]
    if not (guard and (guard._reaches(self.model, fields) if is_update else guard._holds(self.model))):
        return write(self, objs, *arguments, **options)
    objs = [*objs]
    with guard._call() as call:
        call.note(objs)
        return write(self, objs, *arguments, **options)


def _delete(delete: _Method, self: Any) -> Any:
    if guard := active(self.using):
        deleted = [*self.data, *(each.model for each in self.fast_deletes)]
        if any(guard.watches(each._meta.db_table, None) for each in deleted) or any(
            guard._reaches(field.model, [field.name]) for field, _ in self.field_updates
        ):
            with guard._call() as call:
                call.note(each for instances in self.data.values() for each in instances)
                return delete(self)
    return delete(self)


def _related_manager(get: _Method, *arguments: Any, **options: Any) -> Any:
    """Django makes a class for each relation, when that is first used."""
    found = get(*arguments, **options)
    if isinstance(found, models.Manager) and "is_hooked" not in vars(cls := type(found)):
        cls.is_hooked = True  # type: ignore[attr-defined]
        creates = ("create", "get_or_create", "update_or_create") if hasattr(found, "through") else ()
        _wrap(cls, (*_RELATED_WRITES, *creates), _related_write)
        _wrap(cls, ["__call__"], _related_manager)
    return found


def _related_write(write: _Method, self: Any, /, *arguments: Any, **options: Any) -> Any:
    model = getattr(self, "through", self.model)
    guard = active(router.db_for_write(model, instance=self.instance))
    with guard._call() if guard and guard._reaches(model, None) else contextlib.nullcontext():
        return write(self, *arguments, **options)


def _load(load: _Method, self: Any, *arguments: Any) -> Any:
    """Fixtures may refer to rows that come later."""
    guard = active(self.using)
    with guard._call() if guard else contextlib.nullcontext():
        return load(self, *arguments)


def _migrate(migrate: _Method, self: Any, *arguments: Any, **options: Any) -> Any:
    guard = active(self.connection.alias)
    with guard.unchecked() if guard else contextlib.nullcontext():
        return migrate(self, *arguments, **options)


def _admin_action(respond: _Method, self: Any, request: Any, *arguments: Any, **options: Any) -> Any:
    """The admin logs "delete selected" before it deletes, and outside any transaction."""
    using = router.db_for_write(self.model)
    is_delete = active(using) and "delete_selected" in request.POST.getlist("action") and request.POST.get("post")
    with transaction.atomic(using) if is_delete else contextlib.nullcontext():
        return respond(self, request, *arguments, **options)


def _full_clean(clean: _Method, self: Any, exclude: Any = None, *arguments: Any, **options: Any) -> None:
    """The rules are asked by a save that sends no signals and is rolled back. An open batch has no end state yet."""
    clean(self, exclude := {*(exclude or ())}, *arguments, **options)
    guard = active(using := router.db_for_write(type(self), instance=self))
    if not (guard and guard._holds(type(self))) or guard._transaction().call:
        return
    try:
        with guard._call() as call:
            _rehearse(self, using, {}, lambda: call.batch.undo(None))
            guard._settle(call, dry_run=True)
            transaction.set_rollback(True, using)
    except (IntegrityError, DataError):
        return  # it is not yet a row that the database would take, so the rules get it when it is saved
    except Fault as fault:
        if fault.status >= Internal.status:
            raise
        if error := validation_error(fault, type(self), exclude):
            raise error from fault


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
    cls = trial._meta.concrete_model
    inserted = trial._save_parents(cls, using, None, ())
    trial._save_table(False, cls, inserted, False, using, None)


def _savepoint(method: _Method, self: Any, *arguments: Any, **options: Any) -> Any:
    made = method(self, *arguments, **options)
    if guard := GUARDS.get(self.alias):
        state, name = guard._transaction(self), next(iter((*arguments, *options.values())), made)
        {"savepoint": state.save, "savepoint_commit": state.release}.get(method.__name__, state.restore)(name)
    return made


def _end(method: _Method, self: Any) -> None:
    method(self)
    if guard := GUARDS.get(self.alias):
        guard._transaction(self).end(committed=method.__name__ == "commit")


def _leave_block(leave: _Method, self: Any, *exception: Any) -> None:
    if (guard := GUARDS.get(self.using or "default")) is None:
        return leave(self, *exception)  # type: ignore[no-any-return]
    state = guard._transaction()
    state.is_leaving_block = True
    try:
        leave(self, *exception)
    finally:
        state.is_leaving_block = False
        state.notify()
