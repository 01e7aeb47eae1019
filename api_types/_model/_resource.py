import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import attrs

from api_types._codec import Mismatch, as_given, check_for, encode
from api_types._json import EMPTY, check_limits, too_deep
from api_types._model._collection import Collection
from api_types._model._copying import copy_from
from api_types._model._forms import add_unknown, as_version, stored_form
from api_types._model._kind_info import kind_info
from api_types._model._metadata import LAST_APPLIED, Metadata, provenance
from api_types._model._patching import patched
from api_types._model._reference import Reference
from api_types._model._version import Version
from api_types._shape import DNS_LABEL, Constraint, drop_secrets, same
from fault import Fault, Invalid
from fault._wording import MOST_FAULTS, TOO_MANY, printable


class GVK(NamedTuple):
    """The group, version and name of a kind."""

    group: str
    version: str
    kind: str


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Resource:
    """The base of every kind. An object is well-typed and immutable at every depth, however it was built."""

    api_version: ClassVar[str]
    kind: ClassVar[str]
    plural: ClassVar[str]
    gvk: ClassVar[GVK]
    namespaced: ClassVar[bool] = True
    name_rule: ClassVar[Constraint] = DNS_LABEL
    references: ClassVar[tuple[Reference, ...]] = ()
    indexes: ClassVar[tuple[str, ...]] = ()
    """Paths that stores index besides the references, such as one that must be unique."""
    versions: ClassVar[tuple[Version, ...]] = ()
    """The kind's other versions. The class itself is the current version, and the only one that rules see."""
    columns: ClassVar[Mapping[str, str]] = EMPTY
    """Extra columns for `kubectl get`, as a mapping from heading to path."""
    collection: ClassVar[Collection | None] = None
    """How the kind is written in a file of collections, or None if it cannot be."""

    metadata: Metadata
    spec: Any
    status: Any = None

    def __init_subclass__(cls) -> None:
        # attrs keeps a class's own methods. Those it would write take `true` for `1`, and print every value.
        for name in ("__eq__", "__hash__", "__repr__"):
            if name not in vars(cls):
                setattr(cls, name, getattr(Resource, name))
        if hasattr(cls, "api_version"):
            if not isinstance(cls.api_version, str):
                raise TypeError(f'{cls.__name__} must set api_version = "<group>/<version>", with no annotation')
            group, _, version = cls.api_version.rpartition("/")
            cls.kind = vars(cls).get("kind", cls.__name__)
            cls.plural = vars(cls).get("plural", plural_of(cls.kind))
            cls.gvk = GVK(group, version, cls.kind)

    def __attrs_post_init__(self) -> None:
        loose = getattr(self, "__dict__", {})  # with slots=False, attrs writes there, where our slots hide it
        for part in loose.keys() & {"metadata", "spec", "status"}:
            object.__setattr__(self, part, loose.pop(part))
        try:
            checked = copy_from(type(self), self.to_dict())
        except RecursionError:
            raise too_deep() from None
        object.__setattr__(self, "metadata", checked.metadata)
        for part in ("spec", "status"):
            given, decoded = getattr(self, part), getattr(checked, part)
            object.__setattr__(self, part, as_given(given, decoded) if kind_info(type(self)).may_differ else decoded)

    @classmethod
    def from_dict(cls, document: Any, *, stored: bool = False) -> Self:
        """Decode a document of any declared version, checking types but not constraints. One Invalid has all errors.

        With `stored`, the size limits do not apply, because the document has been admitted before. Fields that the
        class lacks are then set aside, and only `to_dict(stored=True)` shows them again.
        """
        if not stored:
            check_limits(document)
        try:
            obj: Self = kind_info(cls).decode_stored(document) if stored else kind_info(cls).decode(document)
            return obj
        except Mismatch as found:
            fault = found.as_fault()
        raise fault  # out here, so that nothing that saw the values is chained

    def to_dict(self, *, secrets: bool = True, stored: bool = False, api_version: str | None = None) -> dict[str, Any]:
        """Return a new document, with or without secret fields, in the current version or another served one.

        A store saves the `stored` form. It has every field that is not null, so changing a default does not change
        stored objects.
        """
        kind_info(type(self))
        if api_version not in (None, self.api_version):
            return as_version(self, api_version, secrets, stored)
        document = (
            {"apiVersion": self.api_version, "kind": self.kind, **encode(self)} if not stored else stored_form(self)
        )
        if not secrets:
            drop_secrets(self, document)
            if LAST_APPLIED in self.metadata.annotations and kind_info(type(self)).has_hidden_fields:
                del document["metadata"]["annotations"][LAST_APPLIED]  # it may hold earlier secrets too
        elif stored:
            add_unknown(document, provenance(self).unknown)
        return document

    def patch(self, patch: Mapping[str, Any]) -> Self:
        """Return a copy with a JSON merge patch applied: maps merge, null removes, and anything else replaces.

        A patch that has the `apiVersion` of another version is applied to a document of that version.
        """
        return patched(self, patch)

    def validate(self) -> None:
        """Check every constraint, and raise one Invalid that carries all the failures."""
        metadata = self.metadata
        faults = []
        for fault in self.name_rule.check(metadata.name or f"{metadata.generate_name}x"):
            faults.append(fault.replace(field="metadata.name" if metadata.name else "metadata.generateName"))
        if check := check_for(kind_info(type(self)).record):
            faults += check(self)
        if faults:
            raise Fault.combine(capped(faults))

    def check(self) -> Iterable[Fault]:
        """Override this for rules that span fields. Any class inside the kind may define it too."""
        return ()

    def __eq__(self, other: object) -> bool:
        return same(self, other)

    def __hash__(self) -> int:
        return hash(key_of(self))

    def __repr__(self) -> str:
        return f"<{describe(key_of(self))}>"


R = TypeVar("R", bound=Resource)
Key: TypeAlias = tuple[type[Resource], str | None, str]


def key_of(obj: Resource) -> Key:
    return type(obj), obj.metadata.namespace, obj.metadata.name


def describe(key: Key) -> str:
    """Return the object with this kind, namespace and name as messages name it: `Queue team/orders`."""
    kind, namespace, name = key
    return printable(kind_info(kind).spell_object(namespace, name))


def describe_namespace(key: Key) -> str:
    """Return the namespace of the object with this key as messages name it: `namespace "team"`."""
    return kind_info(key[0]).spell_namespace(key[1])


def capped(faults: list[Fault]) -> list[Fault]:
    """At most `MOST_FAULTS`, and then one that says so."""
    return faults if len(faults) <= MOST_FAULTS else [*faults[:MOST_FAULTS], Invalid(TOO_MANY, code="too-many-errors")]


def same_kind(one: type[Resource], other: type[Resource]) -> bool:
    """Kinds are compared by group and name, whatever their class or version."""
    return one is other or kind_info(one).name == kind_info(other).name


def plural_of(kind: str) -> str:
    word = kind.lower()
    if re.search(r"[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"
