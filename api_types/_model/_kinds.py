"""A set of kinds that work together."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from api_types._model._kind_info import kind_info
from api_types._model._reference import Reference, item_path, item_term
from api_types._model._resource import Resource
from api_types._model._stored_fields import stored_fields
from api_types._shape import amount_of, once, shapes_at
from fault import Invalid
from fault._wording import closest, hint, quote

_KUBERNETES_CORE = re.compile(
    "Binding|ComponentStatus|ConfigMap|Endpoints|Event|LimitRange|Namespace|Node|PersistentVolume(Claim)?"
    "|Pod(Template)?|ReplicationController|ResourceQuota|Secret|Service(Account)?"
)


class Kinds:
    """Kinds whose declarations have been checked. Raises TypeError or ValueError, naming the offender."""

    def __init__(self, kinds: Iterable[type[Resource]]) -> None:
        self._by_name: dict[tuple[str, str], type[Resource]] = {}
        by_plural: dict[tuple[str, str], type[Resource]] = {}
        self.collections: dict[str, type[Resource]] = {}
        for kind in dict.fromkeys(kinds):
            kind_info(kind)
            if (
                kind.collection
                and self.collections.setdefault(key := kind.collection.name or kind.plural, kind) is not kind
            ):
                raise ValueError(f"{self.collections[key].kind} and {kind.kind} both have the collection {key}")
            for taken, name in ((self._by_name, kind.kind), (by_plural, kind.plural)):
                if taken.setdefault((kind.gvk.group, name), kind) is not kind:
                    raise ValueError(f"two kinds of {kind.gvk.group} are called {name}")

    def __iter__(self) -> Iterator[type[Resource]]:
        return iter(self._by_name.values())

    def find(self, api_version: str, name: str) -> type[Resource]:
        """The kind that a document names. Raises Invalid, with a suggestion."""
        kind = self._by_name.get((api_version.rpartition("/")[0], name))
        if kind and (kind.api_version == api_version or api_version in kind_info(kind).versions):
            return kind
        if message := self._removal(api_version, name):
            raise Invalid(message, code="unknown-kind", field="apiVersion")
        versions = [
            each for kind in self if kind.kind == name for each in (kind.api_version, *kind_info(kind).versions)
        ]
        if versions and not self.is_foreign(api_version, name):
            message = f"{name} has apiVersion {' or '.join(versions)}, not {quote(api_version)}"
            raise Invalid(message, code="unknown-kind", field="apiVersion")
        known = [kind.kind for kind in self if api_version in (kind.api_version, *kind_info(kind).versions)]
        advice = hint(name, known) if known else f" of {quote(api_version)}; is its plugin loaded?"
        raise Invalid(f"unknown kind {quote(name)}{advice}", code="unknown-kind", field="kind")

    def _removal(self, api_version: str, name: str) -> str | None:
        return next(filter(None, (kind_info(kind).removed.get(f"{api_version} {name}") for kind in self)), None)

    def is_foreign(self, api_version: str, name: str) -> bool:
        """Whether the group is unknown, and is no slip for the group of a known kind of that name."""
        group, slash, _ = api_version.rpartition("/")
        if any(kind.gvk.group in (group, api_version) for kind in self) or self._removal(api_version, name):
            return False
        meant = [kind.gvk.group for kind in self if kind.kind == name]
        if not slash:
            return not meant or (api_version == "v1" and bool(_KUBERNETES_CORE.fullmatch(name)))
        return not closest(group, (each for each in meant if abs(len(each) - len(group)) <= len(".com")))

    def target(self, source: type[Resource], reference: Reference) -> type[Resource]:
        """The kind that `reference` points to. Raises ValueError if it cannot work."""
        where = f"the reference {source.kind} {reference.path}"
        target = reference.to
        if isinstance(target, str):
            group = {kind.kind: kind for kind in self if kind.gvk.group == source.gvk.group}
            if target not in group:
                raise ValueError(f"{where} points to unknown kind {quote(target)}{hint(target, group)}")
            target = group[target]
        kind_info(target)
        if target.namespaced and not source.namespaced:
            raise ValueError(f"{where} cannot tell which namespace its {target.kind} is in")
        if reference.item:
            info = kind_info(target)
            names = shapes_at(info.record, info.path(reference.item[1]), target.kind)
            if all(each.json_type in ("object", "array") for each in names):
                raise ValueError(f"{where} needs as its item the path of each name, such as spec.tables[].name")
        return target


def target_name(source: type[Resource], reference: Reference) -> str:
    """The group and name of the kind that `reference` points to."""
    return f"{source.gvk.group}/{reference.to}" if isinstance(reference.to, str) else kind_info(reference.to).name


def index_terms(obj: Resource) -> list[tuple[str, str]]:
    """Return every path and value by which a store's `referrers` must find `obj`. Index them when it is put."""
    info = kind_info(type(obj))
    return [
        *dict.fromkeys(
            [(path, info.term(path, value)) for path in info.indexed_paths for _, value in info.find(obj, path)]
        )
    ]


def all_terms(obj: Resource) -> list[tuple[str, str]]:
    """`index_terms`, and those of its labels and of the items that it references."""
    found = index_terms(obj)
    held = {path for path, _ in found}
    items = (item_path(each) for each in obj.references if each.item and each.path in held)
    labels = [label_term(*each) for each in obj.metadata.labels.items()]
    return found + labels + [(path, value) for path in items for value in terms(obj, path)]


def label_term(key: str, value: str) -> tuple[str, str]:
    """Under a path that no field can have."""
    return f"\0{key}", value


def terms(obj: Resource, path: str) -> set[str]:
    """What `obj` holds at `path`, as an index keeps it."""
    if "\0" in path:
        mentions = (mention for each in obj.references if item_path(each) == path for mention in each.mentions(obj))
        return {item_term(each.value, each.item) for each in mentions if each.item is not None}
    info = kind_info(type(obj))
    return {info.term(path, value) for _, value in info.find(obj, path)}


def total_at(obj: Resource, path: str) -> Fraction:
    """Return the sum of the numbers and quantities that `obj` has at `path`."""
    amounts = (amount_of(value) for _, value in kind_info(type(obj)).find(obj, path))
    return sum(filter(None, amounts), Fraction())


@once
def field_paths(kind: type[Resource]) -> Sequence[str]:
    """The path of every field of its spec and status. Inside a class that contains itself, only the first level."""
    return tuple(dict.fromkeys(path for path, _ in stored_fields(kind_info(kind).envelope)))
