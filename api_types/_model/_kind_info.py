"""The one description of a kind, which everything else reads in place of its class."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from api_types._codec import Mismatch, Problem, decoder_for
from api_types._json import EMPTY, Path, parse
from api_types._model._decoding import completed, decode_converted, decode_known, without_follow_ons
from api_types._model._metadata import Metadata, Provenance, ResourceLike, changed, label_warnings
from api_types._model._mistakes import mistakes_in, own_bases, verify_class
from api_types._model._reference import Reference, item_path, verify_reference
from api_types._model._stored_fields import is_generated, stored_fields
from api_types._model._terms import as_written, term
from api_types._model._version import Converter, Version
from api_types._shape import (
    REQUIRED,
    Choice,
    Field,
    FreeJson,
    Model,
    Nullable,
    Record,
    Scalar,
    Shape,
    all_fields,
    all_shapes,
    class_list,
    differences,
    find,
    once,
    record_of,
    shapes_at,
    verify,
)
from fault import Fault
from fault._wording import quote

UID, OWNERS = "metadata.uid", "metadata.ownerReferences[].uid"
_PARTS = ("metadata", "spec", "status")


class KindInfo:
    """Raises TypeError or ValueError for any mistake in the kind's declaration.

    A kind that no annotations describe, such as that of a CRD, names a subclass of this one as its `__kind_info__`.
    """

    shares_its_group = False
    """Whether its group may well have other kinds, which are not loaded."""
    follows_kubernetes = False
    """Whether its files are read as kubectl reads them."""
    removed: Mapping[str, str] = EMPTY
    """What to tell of each kind that its API no longer has, by a name such as "apps/v1beta1 Deployment"."""
    has_size_limit = True
    holds_json = True
    """Whether each of its values can be read back from a document."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        self._verify()
        self.name = f"{kind.gvk.group}/{kind.kind}"
        """What kinds are compared by. It leaves the version out."""
        self._paths: dict[str, Path] = {}
        self._shapes: dict[str, Sequence[Shape]] = {}
        self.columns: Mapping[str, str] = kind.columns
        for reference in class_list(kind, "references", Reference):
            verify_reference(reference, self.record, kind.kind)
            if parse(reference.path)[:1] == ("status",) and not (self.follows_kubernetes or self.has_status):
                raise ValueError(f"the reference {kind.kind} {reference.path} needs a status; declare one on the kind")
        for path in class_list(kind, "indexes", str):
            self.path(path)
        for sugar in kind.collection.sugar if kind.collection else ():
            shapes_at(self.record, ("spec", sugar.field), kind.kind)
        self.indexed_paths = tuple(
            sorted({UID, OWNERS, *(reference.path for reference in kind.references), *kind.indexes})
        )
        """The paths that a store's `referrers` is asked about."""
        self.item_paths = tuple(sorted({item_path(each) for each in kind.references if each.item}))
        """Those that only the bundled stores index."""
        declared = class_list(kind, "versions", Version)
        self.versions = {
            each.api_version: Converter(each, kind.api_version, kind.kind, self._document_shapes) for each in declared
        }
        if len(self.versions) < len(declared):
            raise ValueError(f"{kind.kind} declares a version twice")
        self.served_versions = (kind.api_version, *(name for name, each in self.versions.items() if each.is_served))

    def _verify(self) -> None:
        verify_class(self.kind)
        if extra := ", ".join(sorted(self.record.fields.keys() - set(_PARTS))):
            raise TypeError(f"{self.kind.kind} may have only metadata, spec and status; move {extra} to spec")
        verify(self.record, self.kind.kind)

    @functools.cached_property
    def record(self) -> Record:
        """The shape of its objects."""
        return record_of(self.kind)

    @functools.cached_property
    def has_status(self) -> bool:
        return not isinstance(self.record.fields["status"].shape, FreeJson) or any(
            "status" in inspect.get_annotations(base) for base in own_bases(self.kind)
        )

    def has(self, path: Path) -> bool:
        return bool(_shapes_in(self.record, path))

    def _document_shapes(self, path: Path) -> Sequence[Shape]:
        return _shapes_in(self.envelope, path)

    def version_of(self, document: Any) -> Converter | None:
        """The declared version that a document is in, unless it is the current one."""
        name = document.get("apiVersion") if self.versions and isinstance(document, dict) else None
        return self.versions.get(name) if isinstance(name, str) else None

    def path(self, text: str) -> Path:
        """Parse a path. Raises ValueError if the kind does not have it."""
        if text not in self._paths:
            shapes_at(self.record, path := parse(text), self.kind.kind)
            self._paths[text] = path
        return self._paths[text]

    def shapes(self, text: str) -> Sequence[Shape]:
        """The bare shapes that a path may lead to."""
        if text not in self._shapes:
            self._shapes[text] = shapes_at(self.record, self.path(text), self.kind.kind)
        return self._shapes[text]

    def find(self, obj: ResourceLike, text: str) -> list[tuple[Path, Any]]:
        """Every value at a path, with its own path."""
        return find(obj, self.path(text))

    def differences(self, old: Any, new: Any) -> Iterable[Path]:
        """Where two of its objects differ. No path leads into a secret."""
        return differences(old, new)

    def term(self, text: str, value: Any) -> str:
        """What a value at a path is indexed under. It may be given as the field holds it, or as a document does."""
        if "\0" in text:  # it names the items of a reference
            return term(value)
        written = as_written(value, self.record, self.path(text)) if self.has_models else value
        return term(written, self.shapes(text))

    @staticmethod
    def implied_rules(kinds: Sequence[Any]) -> list[Any]:
        """The rules that kinds of this sort need besides those of their constraints and references."""
        return []

    def name_from(self, key: object) -> str:
        """The name of the object that a rule asks for by `key`."""
        return key if type(key) is str else term(key)

    def spell_name(self, name: str) -> str:
        """An object among others of its kind and namespace, in a message."""
        return name

    def spell_object(self, namespace: str | None, name: str) -> str:
        return f"{self.kind.kind} {namespace}/{name}" if namespace else f"{self.kind.kind} {name}"

    def spell_namespace(self, namespace: str | None) -> str:
        return f"namespace {quote(namespace)}"

    def spell_field(self, path: str) -> str:
        return path

    def holds_amounts(self, text: str) -> bool:
        """Whether the values at a path may be numbers or quantities."""
        shapes = self.shapes(text)
        return any(isinstance(each, FreeJson) or (isinstance(each, Scalar) and each.is_amount) for each in shapes)

    @functools.cached_property
    def summed_paths(self) -> tuple[str, ...]:
        """The indexed paths of which a store may keep a running total."""
        return tuple(sorted(filter(self.holds_amounts, self.kind.indexes)))

    @functools.cached_property
    def generated_paths(self) -> tuple[str, ...]:
        """The fields whose default factory gives different values, spelt as `field_paths` spells them."""
        return tuple(
            dict.fromkeys(path for path, field in stored_fields(self.envelope) if field and is_generated(field))
        )

    @functools.cached_property
    def has_hidden_fields(self) -> bool:
        """Whether its spec or status may hold a secret, or anything else that is kept out of `repr`."""
        return any(field.hidden for part in _PARTS[1:] for field in all_fields(self.record.fields[part].shape))

    @functools.cached_property
    def has_models(self) -> bool:
        """Whether any of it is a Pydantic model."""
        return not self.follows_kubernetes and any(isinstance(shape, Model) for shape in all_shapes(self.record))

    @functools.cached_property
    def may_differ(self) -> bool:
        """Whether code of the user's takes part in reading or writing it, so that it may not read back the same."""
        if self.follows_kubernetes:
            return False
        fields = (field for part in _PARTS[1:] for field in all_fields(self.record.fields[part].shape))
        return self.has_models or not self.decodes_in_parts or any(field.converts for field in fields)

    @functools.cached_property
    def decodes_in_parts(self) -> bool:
        """Whether one field can be decoded alone. A CRD's kind, or one with its own `from_dict`, needs the document."""
        is_custom = any(name in vars(base) for base in own_bases(self.kind) for name in ("from_dict", "to_dict"))
        return type(self) is KindInfo and not is_custom and self.record.fields["metadata"].shape is record_of(Metadata)

    @functools.cached_property
    def mistakes(self) -> Sequence[str]:
        """What it declares to no effect. Whatever runs rules on the kind refuses these at start-up."""
        mistakes = [*mistakes_in(self.kind, self.record)]
        for name, path in self.columns.items():
            try:
                self.path(path)
            except ValueError as error:
                mistakes.append(f"the column {name} of {self.kind.kind} would be empty: {error}")
        return mistakes

    @functools.cached_property
    def implies_spec(self) -> bool:
        """Whether a document with no spec has an empty one. Otherwise the kind itself says what that means."""
        spec = self.record.fields["spec"]
        return spec.required and not isinstance(spec.shape, Nullable)

    def decode(self, document: Any) -> Any:
        """A document of any declared version. Raises Mismatch, with the paths as that version spells them."""
        if not (version := self.versions and self.version_of(document)):
            return self._decode(document, True)
        obj = decode_converted(document, version, lambda current: self._decode(current, True), self.envelope)
        return self._remembering(obj, Provenance(version=version.name))

    def decode_stored(self, document: Any) -> Any:
        """As `decode`, but the fields that the class lacks are set aside."""
        if version := self.version_of(document):
            document = version.up(document, stored=True)
        return self._decode_keeping_unknown(document)

    def _decode_keeping_unknown(self, document: Any) -> Any:
        obj, unknown = decode_known(document, lambda known: self._decode(known, False))
        return self._remembering(obj, Provenance(unknown=unknown)) if unknown else obj

    def _remembering(self, obj: Any, provenance: Provenance) -> Any:
        return self.rebuild(obj, changed(obj.metadata, {"provenance": provenance}), obj.status)

    def _decode(self, document: Any, strict: bool) -> Any:
        whole, problems = self.complete(document)
        try:
            obj = decoder_for(self.envelope, strict)(whole)
        except Mismatch as found:
            raise Mismatch(*without_follow_ons(document, problems, found.problems)) from None
        if problems:
            raise Mismatch(*problems)
        return obj

    def complete(self, document: Any) -> tuple[Any, list[Problem]]:
        """Fill in what a document may leave out, and check that it says which object it is."""
        return completed(document, self.kind, self.implies_spec)

    def check_write(self, obj: Any, old: Any, of_status: bool, warn: Callable[[str, str | None], None]) -> list[Fault]:
        """Raises or returns the constraints that a write breaks. Those of a class depend on the new object alone."""
        for message, field in label_warnings(obj.metadata) if obj.metadata.labels and not of_status else ():
            warn(message, field)
        if (returned := obj.validate()) is None:  # a kind's own may return its faults by mistake
            return []
        found = returned if isinstance(returned, Iterable) else [returned]
        return [each for each in found if isinstance(each, Fault)]

    def frozen_document(self, obj: Any) -> Mapping[str, Any]:
        """`obj.to_dict()` for a caller that only reads it, so that it may share the object's own values."""
        document: Mapping[str, Any] = obj.to_dict()
        return document

    def rebuild(self, obj: Any, metadata: Metadata, status: Any) -> Any:
        """A copy with other metadata or another status."""
        return assemble(self.kind, metadata, obj.spec, status)

    @functools.cached_property
    def envelope(self) -> Record:
        """The shape of its documents."""
        constants = {"apiVersion": self.kind.api_version, "kind": self.kind.kind}
        fields = {
            key: Field(name=key, argument=key, read_shape=functools.partial(Choice, [value]))
            for key, value in constants.items()
        }
        fields |= {key: field for key, field in self.record.fields.items() if key != "status" or self.has_status}
        return Record(self.kind, fields, build=self._build)

    def envelope_in(self, api_version: str) -> Record:
        """The same, unless each version has a schema of its own, as those of a CRD do."""
        return self.envelope

    def _build(self, *, metadata: Metadata, spec: Any = REQUIRED, status: Any = REQUIRED, **constants: str) -> Any:
        fields = self.record.fields
        spec = fields["spec"].make_default() if spec is REQUIRED else spec
        return assemble(self.kind, metadata, spec, fields["status"].make_default() if status is REQUIRED else status)


@once
def kind_info(kind: type[ResourceLike]) -> KindInfo:
    describe: type[KindInfo] = getattr(kind, "__kind_info__", KindInfo)
    return describe(kind)


def assemble(kind: Any, metadata: Metadata, spec: Any, status: Any) -> Any:
    """An object from parts that are decoded already."""
    obj, put = object.__new__(kind), object.__setattr__
    put(obj, "metadata", metadata)
    put(obj, "spec", spec)
    put(obj, "status", status)
    return obj


def _shapes_in(root: Shape, path: Path) -> Sequence[Shape]:
    try:
        return shapes_at(root, path, "")
    except ValueError:
        return ()
