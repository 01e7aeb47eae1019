"""The metadata that every object has."""

import copy
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import attrs

from api_types._json import EMPTY, Path, render
from api_types._shape import Constraint, DnsLabel, Length
from fault import Fault, Invalid

DEFAULT_NAMESPACE = "default"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
SERVER_SET = ("uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")
_Text: TypeAlias = Annotated[str, Length(min=1)]

_NAME = r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?"
_DNS_PART = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_LABEL_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_PART}(?:\.{_DNS_PART})*/)?{_NAME}", re.ASCII)
_LABEL_VALUE = re.compile(rf"(?:{_NAME})?", re.ASCII)
_SYNTAX = "at most 63 of A-Z, a-z, 0-9, '-', '_' and '.', with a letter or a digit at each end"
_MOST_WARNINGS = 20


@attrs.frozen(kw_only=True)
class OwnerReference:
    """Names an owner of any kind. The object is deleted with its owner, unless it has other owners left."""

    api_version: _Text
    kind: _Text
    name: _Text
    uid: _Text
    controller: bool | None = None
    block_owner_deletion: bool | None = None
    """It has no effect: an owner always waits for its dependents."""

    @classmethod
    def to(cls, owner: "ResourceLike", *, controller: bool | None = None) -> "OwnerReference":
        """Return a reference to a stored object."""
        name, uid = owner.metadata.name, owner.metadata.uid or ""
        return cls(api_version=owner.api_version, kind=owner.kind, name=name, uid=uid, controller=controller)


class _OneController(Constraint):
    def check(self, value: Sequence[OwnerReference]) -> Sequence[Fault]:
        several = sum(bool(each.controller) for each in value) > 1
        return [Invalid("may have only one controller", code="at-most-one")] if several else ()

    def schema(self, json_type: str) -> dict[str, Any]:
        controller = {"type": "object", "properties": {"controller": {"const": True}}, "required": ["controller"]}
        return {"contains": controller, "minContains": 0, "maxContains": 1}


@attrs.frozen(kw_only=True, slots=False)
class Metadata:
    """What identifies and describes an object. The control plane sets the last five fields."""

    name: str = ""
    generate_name: str | None = None
    namespace: DnsLabel | None = None
    resource_group: DnsLabel | None = None
    labels: Mapping[str, str] = EMPTY
    # kubectl copies a whole manifest into an annotation, secrets included.
    annotations: Mapping[str, str] = attrs.field(default=EMPTY, repr=lambda values: f"<{sorted(values)}>")
    tags: Mapping[str, str] = EMPTY
    finalizers: Sequence[_Text] = ()
    """While it has any, a deleted object is only marked. The write that removes the last one removes the object."""
    owner_references: Annotated[Sequence[OwnerReference], _OneController()] = ()
    uid: str | None = None
    resource_version: str | None = None
    generation: int | None = None
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None


def changed(metadata: Metadata, changes: Mapping[str, Any]) -> Metadata:
    """`attrs.evolve` at a fraction of its cost, as each write makes several copies. It also keeps the provenance."""
    other = object.__new__(Metadata) if type(metadata) is Metadata else copy.copy(metadata)  # a subclass has slots too
    vars(other).update(vars(metadata))
    for name, value in changes.items():
        object.__setattr__(other, name, value)
    return other


class ResourceLike(Protocol):
    """A `Resource`, for the declarations and functions that `Resource` itself is made of."""

    api_version: ClassVar[str]
    kind: ClassVar[str]

    @property
    def metadata(self) -> Metadata: ...
    @property
    def spec(self) -> Any: ...
    @property
    def status(self) -> Any: ...
    @classmethod
    def from_dict(cls, document: Any, *, stored: bool = ...) -> Self: ...
    def to_dict(self, *, secrets: bool = ..., stored: bool = ..., api_version: str | None = ...) -> dict[str, Any]: ...


T = TypeVar("T", bound=ResourceLike)


class Provenance(NamedTuple):
    """What an object remembers of the document that it was decoded from. None of it counts towards its value."""

    version: str | None = None
    """The older `apiVersion` that a caller wrote it in."""
    unknown: Mapping[Path, Any] = EMPTY  # type: ignore[assignment]
    """The fields of its stored form that its class lacks."""
    unreadable: str | None = None
    """Why its stored form does not decode. Its spec and status are then plain JSON, or None."""


NO_PROVENANCE = Provenance()


def provenance(obj: ResourceLike) -> Provenance:
    """It is kept beside the fields of the metadata, so `with_metadata(obj, provenance=...)` sets it."""
    return getattr(obj.metadata, "provenance", NO_PROVENANCE)


def bad_labels(labels: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The key of each label that Kubernetes refuses, with what it needs."""
    for key, value in labels.items():
        if not _LABEL_KEY.fullmatch(key):
            yield key, f"a key is an optional prefix such as example.com/, and then {_SYNTAX}"
        if not _LABEL_VALUE.fullmatch(value):
            yield key, f"a value is {_SYNTAX}"


def label_warnings(metadata: Metadata) -> Iterator[tuple[str, str]]:
    """Each with its field."""
    for key, need in itertools.islice(bad_labels(metadata.labels), _MOST_WARNINGS):
        yield f"Kubernetes would refuse this label: {need}", render(("metadata", "labels", key))
