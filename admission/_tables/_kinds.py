"""A table as a kind, and its rows as resources."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from admission._tables._schema import Link, Table, Values
from admission._tables._tenancy import SameTenant
from admission._tables._values import MISSING, Text, coerced, frozen, name_of, namespace_of, text_of
from api_types import Metadata, Reference, Resource
from api_types._internal import (
    Field,
    FreeJson,
    FrozenDict,
    KindInfo,
    Mention,
    Path,
    Record,
    Scalar,
    Sealed,
    Shape,
    assemble,
    differences,
    json_of,
    merge_patch,
    record_of,
    refuse_change,
    same,
    with_metadata,
)
from fault import Fault, Internal
from fault._wording import hint, quote

M = TypeVar("M", covariant=True)

_UNNAMED = "(new)"


class Columns(Sealed):
    """The `spec` of a row."""

    __slots__ = ("__dict__", "__secret__")
    __setattr__ = __delattr__ = refuse_change

    def __init__(self, values: Mapping[str, Any], secret: Collection[str]) -> None:
        vars(self).update(values)
        object.__setattr__(self, "__secret__", secret)

    @property
    def __document__(self) -> dict[str, Any]:
        return vars(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Columns, (vars(self), self.__secret__)  # type: ignore[attr-defined]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Columns) and same(self, other)

    def __repr__(self) -> str:
        secret = self.__secret__  # type: ignore[attr-defined]
        shown = (f"{key}={'<secret>' if key in secret else repr(each)}" for key, each in vars(self).items())
        return f"Columns({', '.join(shown)})"


class _Info(KindInfo):
    has_size_limit = has_status = may_differ = holds_json = False
    mistakes = generated_paths = ()

    def __init__(self, kind: "type[Row[Any]]") -> None:
        self._table = kind.table
        super().__init__(kind)
        self.has_hidden_fields = bool(kind.secret)
        self.indexed_paths = kind.indexes

    def _verify(self) -> None:
        pass

    @functools.cached_property
    def record(self) -> Record:
        columns = {
            name: _field(name, Scalar(cls) if cls in (str, bool) else FreeJson(), name in self.kind.secret)
            for name, cls in self._table.types.items()
        }
        metadata = {name: record_of(Metadata).fields[name] for name in ("name", "namespace")}
        parts = {"metadata": Record(Metadata, metadata), "spec": Record(Columns, columns)}
        return Record(self.kind, {name: _field(name, shape) for name, shape in parts.items()})

    @staticmethod
    def implied_rules(kinds: Sequence[Any]) -> list[Any]:
        return [rule] if (rule := SameTenant([each for each in kinds if issubclass(each, Row)])).kinds else []

    def holds_amounts(self, text: str) -> bool:
        return self._table.types.get(text.removeprefix("spec.")) in (int, float, Decimal, None)

    def differences(self, old: Any, new: Any) -> Iterable[Path]:
        columns = (("spec", name) for name in changed_values(old, new))
        return *differences(old.metadata, new.metadata, ("metadata",)), *columns

    def term(self, text: str, value: Any) -> str:
        return value if isinstance(value, Text) else text_of(value)

    def name_from(self, key: object) -> str:
        return key if isinstance(key, str) else name_of(key if isinstance(key, tuple) else (key,))

    def spell_name(self, name: str) -> str:
        return name if (label := getattr(name, "label", None)) is None else text_of(label)

    def spell_object(self, namespace: str | None, name: str) -> str:
        return f"{self.kind.kind} {self.spell_name(name)}"

    def spell_namespace(self, namespace: str | None) -> str:
        return "this tenant"

    def spell_field(self, path: str) -> str:
        return path.removeprefix("spec.")

    def check_write(self, obj: Any, old: Any, of_status: bool, warn: Callable[[str, str | None], None]) -> list[Fault]:
        return []


def _field(name: str, shape: Shape, secret: bool = False) -> Field:
    return Field(name=name, argument=name, read_shape=lambda: shape, default=None, hidden=secret, secret=secret)


class Row(Generic[M], Resource):
    """A row of a guarded table. Its `spec` has the model's columns, and none of its relationships or methods."""

    __kind_info__ = _Info
    table: ClassVar[Table]
    label: ClassVar[str | None]
    secret: ClassVar[Collection[str]]
    confined: ClassVar[Sequence[Link]]
    """The foreign keys that are not `shared`."""
    if TYPE_CHECKING:

        @property
        def spec(self) -> M: ...

    @classmethod
    def of(cls, instance: object, namespace: object = None) -> Self:
        """Return an instance of the model as a rule would see it, for a test. It needs no database.

        Give the `namespace` if the kind finds it through a foreign key.
        """
        values = cls.table.values_of(instance)
        if namespace is None and cls.table.tenant and len(cls.table.tenant_path) == 1:
            namespace = values[cls.table.tenant[0]]
        return row_of(cls, values, namespace)

    @classmethod
    def from_dict(cls, document: Any, *, stored: bool = False) -> Self:
        raise TypeError(f"a {cls.kind} is a row of a table; make one from an instance of its model, with of()")

    @property
    def key(self) -> Values:
        """The values of its primary key."""
        return tuple(vars(self.spec)[each] for each in self.table.key)

    def to_dict(self, *, secrets: bool = True, stored: bool = False, api_version: str | None = None) -> dict[str, Any]:
        """Return it as JSON. Bytes are in hexadecimal, and a value of a custom type is its text."""
        spec = {key: json_of(each) for key, each in vars(self.spec).items() if secrets or key not in self.secret}
        metadata = {"name": str(self.metadata.name)}
        metadata |= {"namespace": str(self.metadata.namespace)} if self.namespaced else {}
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, "spec": spec}

    def patch(self, patch: Mapping[str, Any]) -> Self:
        """Return a copy with other values in some columns, given as `{"spec": {...}}`. JSON columns are merged."""
        if patch.keys() - {"spec"}:
            raise _illegal(f"change a {self.kind} other than by its columns")
        values, changed, types = vars(self.spec), {}, self.table.types
        for name, given in patch.get("spec", {}).items():
            if name not in types:
                raise _illegal(f"set {quote(name)}, which {self.kind} does not have{hint(name, types)}")
            is_merged = type(given) in (dict, FrozenDict) and types[name] is None
            value = coerced(merge_patch(values[name], given) if is_merged else given, types[name])
            if value is MISSING:
                raise _illegal(f"set {name} of a {self.kind} to this {type(given).__name__}")
            if name in self.table.key and value != values[name]:
                raise _illegal(f"change {name}, which is the key of a {self.kind}")
            if type(value) is not type(values[name]) or not same(value, values[name]):
                changed[name] = value
        if not changed:
            return self
        copy: Self = assemble(type(self), self.metadata, Columns(values | changed, self.secret), None)
        return copy

    def validate(self) -> None:
        """The database checks a row's constraints."""


def _illegal(deed: str) -> Fault:
    return Internal(f"a patch may not {deed}", code="illegal-mutation")


AnyRow = TypeVar("AnyRow", bound=Row[Any])


def row_of(kind: type[AnyRow], values: dict[str, Any], tenant: Any, unnamed: str = _UNNAMED) -> AnyRow:
    """`values` has every attribute, and is given away. A row that has no key yet is called `unnamed`."""
    table = kind.table
    for attribute, cls in table.types.items():
        if cls is None:
            values[attribute] = frozen(values[attribute])
    key = tuple([values[each] for each in table.key])
    name = Text(unnamed) if None in key else name_of(key)
    if kind.label:
        name.label = values[kind.label]
    metadata = Metadata(name=name, namespace=namespace_of(tenant) if kind.namespaced else None)
    row: AnyRow = assemble(kind, metadata, Columns(values, kind.secret), None)
    return row


def changed_values(before: Row[Any], after: Row[Any]) -> dict[str, Any]:
    if before.spec is after.spec:
        return {}
    held = vars(before.spec)
    return {
        name: each for name, each in vars(after.spec).items() if each is not held[name] and not same(each, held[name])
    }


def renamed(row: AnyRow, suffix: str) -> AnyRow:
    name = Text(row.metadata.name + suffix)
    name.value, name.label = row.key, getattr(row.metadata.name, "label", None)
    return with_metadata(row, name=name)


class _ForeignKey(Reference):
    """Its column may be of any type."""

    def mentions(self, obj: Any) -> list[Mention]:
        value = vars(obj.spec)[name := self.path.removeprefix("spec.")]
        return [] if value is None else [Mention(("spec", name), text_of(value), None)]


def declare(
    table: Table, label: str | None, acyclic: Collection[str], secret: Collection[str], shared: Collection[str]
) -> type[Row[Any]]:
    """The kind of `table`, as `kind_of` returns it. Raises TypeError or ValueError, naming the model."""
    options = {"label": [label] if label else [], "acyclic": acyclic, "secret": secret, "shared": shared}
    for option, names in options.items():
        if isinstance(names, str):
            raise TypeError(f"{option} of {table.name} must be a list, as in {option}=[{quote(names)}]")
        for name in names:
            if name not in table.types:
                raise ValueError(f"{table.name} has no column {quote(name)} for {option}{hint(name, table.types)}")
            if option in ("acyclic", "shared") and not any(name in each.attributes for each in table.links):
                raise ValueError(f"{table.name}.{name} is no foreign key, so it cannot be {option}")
    shown = (label, *table.key, *(table.tenant or ()), *acyclic)
    if exposed := [name for name in secret if name in shown]:
        raise ValueError(f"{table.name}.{exposed[0]} cannot be secret: messages and logs name rows and tenants by it")
    attributes = {
        "api_version": f"{table.group}/v1",
        "namespaced": table.tenant is not None,
        "references": tuple(_acyclic(table, name, shared) for name in acyclic),
        "indexes": tuple(f"spec.{name}" for name in table.searchable),
        "table": table,
        "label": label,
        "secret": frozenset(secret),
        "confined": [each for each in table.links if {*each.attributes}.isdisjoint(shared)],
    }
    if not table.is_named_by_class:
        attributes["plural"] = f"{table.name} rows"
    return type(table.name, (Row,), attributes)


def _acyclic(table: Table, name: str, shared: Collection[str]) -> Reference:
    link = next((each for each in table.links if each.attributes == (name,)), None)
    is_own = link is not None and link.table in table.parts
    if link is None or (is_own and link.columns != table.key_in(link.table)):
        raise ValueError(f"{table.name}.{name} cannot be acyclic: it must hold the whole primary key of its target")
    if name in shared and table.tenant:
        raise ValueError(f"{table.name}.{name} cannot be both acyclic and shared: a write locks only its own tenant")
    to = table.name if is_own else link.model
    return _ForeignKey(f"spec.{name}", to=to, acyclic=True, may_dangle=True, protects=False)
