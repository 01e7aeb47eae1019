"""How Django describes a table."""

import datetime
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, TypeVar
from uuid import UUID

import attrs
from django.db import models

from admission._tables import Cascade, Link, Row, Table, declare
from fault._wording import hint, quote

M = TypeVar("M", bound=models.Model)

_CLASSES: Mapping[type, type] = {  # a subclass comes before its base
    models.BooleanField: bool,
    models.IntegerField: int,
    models.FloatField: float,
    models.DecimalField: Decimal,
    models.UUIDField: UUID,
    models.BinaryField: bytes,
    models.DateTimeField: datetime.datetime,
    models.DateField: datetime.date,
    models.TimeField: datetime.time,
    models.DurationField: datetime.timedelta,
    models.CharField: str,
    models.TextField: str,
    models.FileField: str,
    models.FilePathField: str,
    models.GenericIPAddressField: str,
}
_ACTIONS: Mapping[str, Literal["delete", "update"]] = {
    "DB_CASCADE": "delete",
    "DB_SET_NULL": "update",
    "DB_SET_DEFAULT": "update",
    "DO_NOTHING": "delete",  # which is how a model leaves room for a cascade that a migration has added
}


@attrs.frozen(eq=False, kw_only=True)
class Model(Table):
    fields: Mapping[str, Any]
    path: Sequence[Any]
    """The foreign keys on the way to the tenant, and then the tenant's own field."""


def kind_of(
    model: type[M],
    namespace: str | None = None,
    label: str | None = None,
    acyclic: Collection[str] = (),
    secret: Collection[str] = (),
    shared: Collection[str] = (),
) -> type[Row[M]]:
    """Return the kind of a model. Raises TypeError or ValueError for a mistake, naming the model.

    `namespace` is the column that holds a row's tenant, or a path to it through foreign keys, as in `zone.org_id`.
    Messages name a row by its `label` column. The foreign keys in `acyclic` may form no cycle, and those in `shared`
    may lead to another tenant. The columns in `secret` are kept out of logs and messages.
    """
    if not isinstance(model, type) and hasattr(model, "through"):
        raise TypeError("a many-to-many field is not a model; give kind_of its .through")
    if not (isinstance(model, type) and issubclass(model, models.Model)) or model._meta.abstract:
        raise TypeError(f"{getattr(model, '__name__', type(model).__name__)} is not a model that has a table")
    return declare(_describe(model._meta.concrete_model, namespace), label, acyclic, secret, shared)


def table_of(field: Any) -> str:
    return str(field.model._meta.db_table)


def lineage(model: Any) -> list[Any]:
    """The models whose tables hold a row of this one."""
    own = model._meta.concrete_model
    return [own, *(each for each in own._meta.all_parents if not each._meta.proxy)]


def parent_links(model: Any) -> Iterator[Any]:
    """Each comes after the link that leads to its own table."""
    for link in filter(None, model._meta.concrete_model._meta.parents.values()):
        yield link
        yield from parent_links(link.related_model)


def _sharing_key(model: Any) -> list[Any]:
    key = model._meta.pk
    is_link = key in model._meta.parents.values()
    return [model, *(_sharing_key(key.related_model._meta.concrete_model) if is_link else ())]


def _describe(model: Any, namespace: str | None) -> Model:
    meta, path = model._meta, _path(model, namespace)
    fields = {each.attname: each for each in meta.concrete_fields}
    key = tuple(each.attname for each in meta.pk_fields)
    heirs = [each for each in meta.apps.get_models() if not each._meta.proxy and model in _sharing_key(each)[1:]]
    parts = {
        part._meta.db_table: {each.column: name for name, each in fields.items() if each.model is part}
        | {each.column: name for each, name in zip(part._meta.pk_fields, key, strict=True)}
        for part in (*_sharing_key(model), *heirs)
    }
    types = {name: _class_of(each) for name, each in fields.items()}
    indexed = {name for name, each in fields.items() if each.unique or each.db_index}
    return Model(
        model=model,
        name=model.__name__,
        group=meta.app_label.lower().replace("_", "-"),
        is_named_by_class=not meta.auto_created,
        types=types,
        key=key,
        searchable=[name for name in fields if types[name] or name in indexed],
        links=[_link(each) for each in fields.values() if each.is_relation and not each.remote_field.parent_link],
        tenant=(path[0].attname,) if path else None,
        tenant_path=tuple((table_of(each), each.column) for each in path),
        tenant_type=_class_of(path[-1]) if path else None,
        home=meta.db_table,
        parts=parts,
        covers={each._meta.db_table for each in (model, *heirs)},
        fields=fields,
        path=path,
    )


def _link(field: Any) -> Link:
    target = field.target_field
    return Link((field.attname,), table_of(target), (target.column,), target.model.__name__)


def _class_of(field: Any) -> type | None:
    if field.is_relation or field.generated:
        return _class_of(field.target_field if field.is_relation else field.output_field)
    if hasattr(field, "from_db_value"):
        return None
    return next((cls for base, cls in _CLASSES.items() if isinstance(field, base)), None)


def _path(start: Any, namespace: str | None) -> list[Any]:
    if namespace is None:
        return []
    if not isinstance(namespace, str):
        raise TypeError(f'the namespace of {start.__name__} must be a column, or a path such as "zone.org_id"')
    path: list[Any] = []
    where = f"the namespace {quote(namespace)} of {start.__name__}"
    for name in namespace.replace("__", ".").split("."):
        if path and not path[-1].is_relation:
            raise ValueError(f"{where} leads nowhere: {path[-1].name} is no foreign key")
        model = path[-1].related_model if path else start
        fields = {spelt: each for each in model._meta.concrete_fields for spelt in (each.name, each.attname)}
        if name not in fields:
            raise ValueError(f"{where} leads nowhere: {model.__name__} has no column {quote(name)}{hint(name, fields)}")
        path.append(fields[name])
    return path


def models_around(tables: Sequence[Model]) -> dict[str, Any]:
    """Every concrete model of the project, by its table."""
    known = [model for table in tables for model in table.model._meta.apps.get_models(include_auto_created=True)]
    known.sort(key=lambda each: each._meta.managed)
    own = [each for table in tables for each in lineage(table.model)]
    return {each._meta.db_table: each for each in (*known, *own) if not each._meta.proxy}


def cascades(tables: Sequence[Model]) -> Iterator[Cascade]:
    """Those that Django makes are statements of their own, and so are not among these."""
    for model in models_around(tables).values():
        for field in model._meta.local_concrete_fields:
            if field.is_relation and (action := _ACTIONS.get(getattr(field.remote_field.on_delete, "__name__", ""))):
                yield _cascade(field, action, ())
    for table in tables:
        passed = [table.model, *(each.related_model for each in table.path[:-1])]
        for link in (link for model in passed for link in parent_links(model)):
            if table_of(link.target_field) not in table.parts or table_of(link) not in table.parts:
                yield _cascade(link, "update", link.related_model._meta.concrete_fields)
        for step, following in zip(table.path, table.path[1:], strict=False):
            links = [*parent_links(step.related_model)]
            yield _cascade(step, "update", [step.target_field, following, *links])


def _cascade(field: Any, on_delete: Literal["delete", "update"], watched: Sequence[Any]) -> Cascade:
    to, watches = field.target_field, frozenset(each.column for each in watched)
    return Cascade(table_of(field), (field.column,), table_of(to), (to.column,), on_delete, watches)
