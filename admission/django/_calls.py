"""One call of the application, and the transaction that it is part of."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, cast

from django.core.exceptions import ValidationError
from django.db import models

from admission._core import Pipeline
from admission._tables import Batch, Draft, Journal, Row
from admission.django._database import Connected
from admission.django._internals import returned_fields
from admission.django._models import Model, parent_links


class Call:
    """A batch, and the instances that it writes."""

    def __init__(self, batch: Batch, database: Connected) -> None:
        self.batch, self._database = batch, database
        self.owner: Any = None
        """The instance whose `save` this is."""
        self._instances: dict[int, tuple[Any, dict[str, Any], bool, str | None]] = {}
        self._early: set[tuple[object, int]] = set()

    def note(self, instances: Iterable[Any]) -> None:
        """Call it before Django changes their keys."""
        names: dict[type, list[str]] = {}
        for each in instances:
            if id(each) not in self._instances:
                if (cls := type(each)) not in names:
                    fields = (*returned_fields(cls), *parent_links(cls))
                    names[cls] = [field.attname for field in (*fields, *(k.target_field for k in parent_links(cls)))]
                held = {name: vars(each)[name] for name in names[cls] if name in vars(each)}
                self._instances[id(each)] = each, held, each._state.adding, each._state.db

    def restore(self) -> None:
        """Take back keys, which the next row may get, and mutators' values, which would seem to be the caller's."""
        for instance, held, adding, db in self._instances.values():
            vars(instance).update(held)
            instance._state.adding, instance._state.db = adding, db

    def mutate(self, kind: type[Row[Any]], instances: Sequence[Any], *, early: bool) -> None:
        """Lock the tenants of rows that are about to be inserted, and apply the mutators to them."""
        if early:
            instances = [each for each in instances if (kind, id(each)) not in self._early]
            self._early.update((kind, id(each)) for each in instances)
        table = cast(Model, kind.table)
        late = {name for name, field in table.fields.items() if _is_filled_late(field)}
        drafts = [_draft(table, each, late) for each in instances]
        for instance, patch in zip(instances, self.batch.before_insert(kind, drafts, early=early), strict=True):
            for name, value in patch.items():
                self._instances[id(instance)][1].setdefault(name, getattr(instance, name))
                setattr(instance, name, value)

    def check(self, *, dry_run: bool = False) -> None:
        mutated = self.batch.check(dry_run=dry_run)
        self._database.require_tenants()
        for kind in {kind for kind, _, _ in mutated}:
            table, changes = cast(Model, kind.table), {key: values for own, key, values in mutated if own is kind}
            for instance, *_ in self._instances.values():
                if isinstance(instance, table.model):
                    key = tuple(table.fields[name].to_python(getattr(instance, name)) for name in table.key)
                    for name, value in changes.get(key, {}).items():
                        setattr(instance, name, value)


def _is_filled_late(field: Any) -> bool:
    if type(field).pre_save in (models.DateField.pre_save, models.DateTimeField.pre_save, models.TimeField.pre_save):
        return bool(field.auto_now or field.auto_now_add)
    return bool(field.generated or type(field).pre_save is not models.Field.pre_save)


def _draft(table: Model, instance: Any, late: Collection[str]) -> Draft:
    if not isinstance(instance, table.model):  # it is of another model for the same table
        return Draft({}, table.types.keys())
    values = {}
    for name, cls in table.types.items():
        if name in late or hasattr(value := getattr(instance, name), "resolve_expression"):
            continue
        if value is None and table.fields[name].primary_key:
            continue
        try:
            values[name] = value if cls is type(value) or value is None else table.fields[name].to_python(value)
        except ValidationError:
            continue  # the INSERT will say what is wrong with it
    return Draft(values, table.types.keys() - values.keys())


class Transaction:
    """What the guard knows of one connection. It lasts from one transaction to the next."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self.journal = pipeline, Journal(pipeline)
        self.call: Call | None = None
        """The one that a statement would join now."""
        self._is_leaving_block = False
        self._savepoints: dict[str, tuple[int, Call | None, object]] = {}
        self._ended: list[tuple[Journal, bool]] = []

    def save(self, name: str) -> None:
        self._savepoints[name] = self.journal.mark(), self.call, self.call.batch.mark() if self.call else None

    def release(self, name: str) -> None:
        self._savepoints.pop(name, None)

    def restore(self, name: str) -> None:
        heard, call, mark = self._savepoints.get(name, (0, None, None))
        self.journal.undo(heard)
        if self.call:
            self.call.batch.undo(mark if call is self.call else None)

    def end(self, *, committed: bool) -> None:
        self._ended.append((self.journal, committed))
        self.journal, self._savepoints = Journal(self._pipeline), {}
        if not self._is_leaving_block:
            self._notify()

    @contextlib.contextmanager
    def leaving_block(self) -> Iterator[None]:
        """Observers wait while `atomic` is putting the connection back, since they may use it."""
        self._is_leaving_block = True
        try:
            yield
        finally:
            self._is_leaving_block = False
            self._notify()

    def _notify(self) -> None:
        while self._ended:
            journal, committed = self._ended.pop(0)
            journal.end(committed=committed)
