import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import attrs

from api_types._codec import Mismatch, check_for, encode, patched_value
from api_types._json import EMPTY, check_limits, merge_patch, too_deep
from api_types._model._collection import Collection
from api_types._model._keeping import add_unknown, blanked, rebase, require_room
from api_types._model._kind_info import KindInfo, assemble, kind_info
from api_types._model._metadata import LAST_APPLIED, Metadata
from api_types._model._provenance import NO_PROVENANCE, Provenance, provenance
from api_types._model._reference import Reference
from api_types._model._version import Version
from api_types._shape import DNS_LABEL, Constraint, Field, drop_secrets, once, record_of, same
from fault import BadRequest, Fault, Internal, Invalid
from fault._wording import MOST_FAULTS, TOO_MANY, printable

_IDENTIFYING = ("name", "generateName", "namespace")
_SMALL_PATCH = 1024
_MALFORMED_COPY = "_malformed_copy"
_OF_SHAPE = {
    "unknown-field",
    "wrong-type",
    "not-an-option",
    "required",
    "invalid-key",
    "not-namespaced",
    "wrong-format",
}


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
        try:
            checked = copy_from(type(self), self.to_dict())
        except RecursionError:
            raise too_deep() from None
        for part in ("metadata", "spec", "status"):
            object.__setattr__(self, part, getattr(checked, part))

    @classmethod
    def from_dict(cls, document: Any, *, stored: bool = False) -> Self:
        """Decode a document of any declared version, checking types but not constraints. One fault has all errors.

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
            return _as_version(self, api_version, secrets, stored)
        document = {"apiVersion": self.api_version, "kind": self.kind, **encode(self)} if not stored else _whole(self)
        if not secrets:
            before = LAST_APPLIED in self.metadata.annotations and self.to_dict(stored=stored)
            drop_secrets(self, document)
            if before and document != before:
                del document["metadata"]["annotations"][LAST_APPLIED]
        elif stored:
            add_unknown(document, provenance(self).unknown)
        return document

    def patch(self, patch: Mapping[str, Any]) -> Self:
        """Return a copy with a JSON merge patch applied: maps merge, null removes, and anything else replaces.

        A patch that has the `apiVersion` of another version is applied to a document of that version.
        """
        if type(patch) is not dict and not isinstance(patch, Mapping):
            raise BadRequest("a merge patch must be a mapping")
        if check_limits(dict(patch)) < _SMALL_PATCH and (quickly := _patch_parts(self, patch)):
            return quickly
        return _patch_whole(self, encode(patch))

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
    """An object as messages name it: `Function team/front`."""
    kind, namespace, name = key
    return printable(f"{kind.kind} {namespace}/{name}" if namespace else f"{kind.kind} {name}")


def _whole(obj: Resource) -> dict[str, Any]:
    """The defaults of the metadata never change, so they need not be spelt out."""
    document = {"apiVersion": obj.api_version, "kind": obj.kind, "metadata": encode(obj.metadata)}
    for key, field in kind_info(type(obj)).record.fields.items():
        if key != "metadata" and ((part := getattr(obj, key)) is not None or field.omitted is not None):
            document[key] = encode(part, True)
    return document


def _as_version(obj: Resource, name: str, secrets: bool, stored: bool) -> dict[str, Any]:
    if name not in (info := kind_info(type(obj))).served_versions:
        raise ValueError(f"{obj.kind} can be written as {' or '.join(info.served_versions)}, not as {name}")
    version = info.versions[name]
    document = _whole(obj) if stored or version.has_down else obj.to_dict()
    if secrets:
        return version.down(document)
    shown = obj.to_dict(secrets=False, stored=stored or version.has_down)
    try:
        return version.down(shown)
    except Internal:  # it may take a secret field for granted
        return version.down(blanked(document, shown) | {"metadata": shown["metadata"]})


def keep_unshown(old: R, new: R) -> R:
    """If `new` was written in another version, give it what that version cannot show of `old`."""
    name, info = provenance(new).version, kind_info(type(new))
    if name not in info.served_versions or not info.versions[name].may_hide:
        return new
    try:
        shown = info.decode_stored(old.to_dict(api_version=name, stored=True))
    except Mismatch as found:
        message = f"the conversions to and from {name} give no valid {old.kind}: {found.as_fault()}"
        raise Internal(message, code="conversion-failed") from None
    whole, seen, written = (_whole(each) | {"metadata": encode(new.metadata)} for each in (old, shown, new))
    merged = rebase(whole, seen, written)
    return with_metadata(type(new).from_dict(merged, stored=True), provenance=provenance(new))


def keep_unknown(old: Resource | None, new: R) -> R:
    """`new` as it is to be stored over `old`, with the fields that the class lacks. Raises Unavailable if it cannot."""
    kept = NO_PROVENANCE if old is None else Provenance(unknown=provenance(old).unknown)
    if old and kept.unknown:
        require_room(kind_info(type(new)).record, _whole(old), _whole(new), kept.unknown)
    return new if (own := provenance(new)) is kept or own == kept else with_metadata(new, provenance=kept)


def respelled(sent: Resource | None, faults: tuple[Fault, ...]) -> tuple[Fault, ...]:
    """With each field as it is spelt in the version that the caller wrote."""
    if not (faults and sent and (name := provenance(sent).version)):
        return faults
    version = kind_info(type(sent)).versions[name]
    return tuple(each.replace(field=version.spelled_field(each.field)) if each.field else each for each in faults)


def capped(faults: list[Fault]) -> list[Fault]:
    """At most `MOST_FAULTS`, and then one that says so."""
    return faults if len(faults) <= MOST_FAULTS else [*faults[:MOST_FAULTS], Invalid(TOO_MANY, code="too-many-errors")]


def copy_from(kind: type[R], document: dict[str, Any]) -> R:
    try:
        return kind.from_dict(document)
    except Invalid as fault:
        if any(leaf.code in _OF_SHAPE for leaf in fault.leaves()):
            vars(fault)[_MALFORMED_COPY] = True
        raise


def is_malformed_copy(fault: Fault) -> bool:
    """Whether `patch` or a constructor raised it, for a value that does not fit the kind. That is the caller's slip."""
    return _MALFORMED_COPY in vars(fault)


def _patch_whole(obj: R, patch: dict[str, Any]) -> R:
    if version := kind_info(type(obj)).version_of(patch):
        if not version.is_served:
            raise BadRequest(f"cannot patch a {obj.kind} as {version.name}, which has no down", field="apiVersion")
        return keep_unshown(obj, copy_from(type(obj), merge_patch(obj.to_dict(api_version=version.name), patch)))
    new, written_in = copy_from(type(obj), merge_patch(obj.to_dict(), patch)), provenance(obj).version
    return with_metadata(new, provenance=Provenance(written_in)) if written_in else new


def _patch_parts(obj: R, patch: Mapping[str, Any]) -> R | None:
    """The same, decoding only what the patch touches. None if it takes the whole object, as reporting an error does."""
    if type(info := kind_info(type(obj))) is not KindInfo:  # such as a CRD's, which decodes only whole documents
        return None
    metadata, spec, status, fields = obj.metadata, obj.spec, obj.status, info.envelope.fields
    try:
        for key, part in patch.items():
            if key == "metadata":
                metadata = _patch_metadata(metadata, part)
            elif part is None or key not in ("spec", "status") or fields[key].converts or provenance(obj).unknown:
                return None
            elif key == "spec":
                spec = patched_value(fields[key].shape, spec, part)
            else:
                status = patched_value(fields[key].shape, status, part)
    except Exception:
        return None
    patched: R = assemble(type(obj), metadata, spec, status)
    return patched


def _patch_metadata(metadata: Metadata, patch: dict[str, Any]) -> Metadata:
    """Raises KeyError for a field that says which object it is."""
    values = metadata.__dict__.copy()
    for key, part in patch.items():
        field = _descriptive_fields()[key]
        values[field.name] = field.default if part is None else patched_value(field.shape, values[field.name], part)
    return _metadata_of(values)


@once
def _descriptive_fields() -> Mapping[str, Field]:
    return {key: field for key, field in record_of(Metadata).fields.items() if key not in _IDENTIFYING}


def _metadata_of(values: dict[str, Any]) -> Metadata:
    object.__setattr__(metadata := object.__new__(Metadata), "__dict__", values)
    return metadata


def with_metadata(obj: R, **changes: object) -> R:
    """A copy with some attributes of its metadata changed. They are not checked, so they must have the right types."""
    copy: R = kind_info(type(obj)).rebuild(obj, _metadata_of(obj.metadata.__dict__ | changes), obj.status)
    return copy


def with_status(obj: R, status: Any) -> R:
    """A copy with the status of another object of the same kind."""
    return obj if status is obj.status else kind_info(type(obj)).rebuild(obj, obj.metadata, status)


def same_kind(one: type[Resource], other: type[Resource]) -> bool:
    """Kinds are compared by group and name, whatever their class or version."""
    return one is other or kind_info(one).name == kind_info(other).name


def plural_of(kind: str) -> str:
    word = kind.lower()
    if re.search(r"[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"
