"""A definition as a kind: a subclass of `Resource` that stores, rules and the server take like any other."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import attrs

from admission.kubernetes._columns import columns_of, parse_json_path
from admission.kubernetes._definition import UNTYPED, Definition
from admission.kubernetes._fields import Fields, members, unviewed, viewed
from admission.kubernetes._own import own_definitions
from admission.kubernetes._schema import Node, Pruning, json_schema_of, read_metadata
from admission.kubernetes._shapes import fields_of
from admission.kubernetes._writes import check_write
from api_types import Metadata, Pattern, Resource, Version
from api_types._internal import (
    DEFAULT_NAMESPACE,
    EMPTY,
    LAST_APPLIED,
    Described,
    Field,
    FrozenDict,
    KindInfo,
    Mismatch,
    PartlyDecoded,
    Path,
    Problem,
    Record,
    Sealed,
    add_unknown,
    assemble,
    at,
    capped,
    check_limits,
    copy_from,
    encode,
    kind_info,
    merge_patch,
    must_be,
    provenance,
    record_of,
    render,
    shapes_at,
)
from fault import Fault, Internal, Invalid
from fault._wording import quote

_HEAD = ("apiVersion", "kind", "metadata")
_PARTS = ("spec", "status")
_ANYTHING = Node(UNTYPED)
_last_written: list[tuple[object, dict[str, Any]]] = [(None, {})]


class _Info(KindInfo):
    """Nothing here reads a schema until an object or a path needs it."""

    follows_kubernetes = has_constraints = True
    mistakes = generated_paths = ()
    implies_spec = False

    def __init__(self, kind: "type[KubernetesResource]") -> None:
        self.definition = kind.__definition__
        super().__init__(kind)
        self.has_status = self.definition.current.has_status
        self.removed = self.definition.removed
        self.has_hidden_fields = bool(self.definition.secret_fields)

    def _verify(self) -> None:
        pass

    @functools.cached_property
    def record(self) -> Record:
        return self.envelope_in(self.kind.api_version)

    def envelope_in(self, api_version: str) -> Record:
        root = self.definition.versions[api_version].node
        metadata = Field(name="metadata", argument="metadata", read_shape=lambda: record_of(Metadata))
        fields = {key: each for key, each in fields_of(root).items() if key not in _HEAD} | {"metadata": metadata}
        return Described(self.kind, fields, root.preserves, self.decode, functools.partial(self._json_schema, root))

    @functools.cached_property
    def envelope(self) -> Record:
        return self.record

    def _json_schema(self, root: Node, writer: Any) -> dict[str, Any]:
        schema = json_schema_of(root)
        schema["properties"] |= {
            "apiVersion": {"type": "string", "enum": [self.kind.api_version]},
            "kind": {"type": "string", "enum": [self.kind.kind]},
            "metadata": writer.write(record_of(Metadata)),
        }
        del schema["x-kubernetes-embedded-resource"]
        return schema | {"required": [*dict.fromkeys((*_HEAD, *schema.get("required", ())))]}

    def path(self, text: str) -> Path:
        if text not in self.columns.values():
            return super().path(text)
        shapes_at(self.record, path := parse_json_path(text), self.kind.kind)
        return path

    def roots(self, api_version: str) -> Sequence[Node]:
        """The schema of each version, that of this one first."""
        return [self.definition.versions[name].node for name in dict.fromkeys((api_version, *self.served_versions))]

    def decode(self, document: Any) -> Any:
        return self._decode(document, True)

    def decode_stored(self, document: Any) -> Any:
        return self._decode_keeping_unknown(document)

    def _decode(self, document: Any, strict: bool) -> Any:
        """Only what the server cannot decode fails here, such as an unknown field. The rest is for `check_write`.

        A stored object of Kubernetes' own is taken verbatim, since its cluster may have fields that we do not know.
        """
        if not isinstance(document, dict):
            raise Mismatch(Problem((), "wrong-type", must_be(document, "object")))
        for key, options in (("apiVersion", self.served_versions), ("kind", (self.kind.kind,))):
            if document.get(key) not in options:
                raise Mismatch(Problem((key,), "not-an-option", f"must be {' or '.join(map(quote, options))}"))
        version, is_verbatim = (
            self.definition.versions[document["apiVersion"]],
            self.definition.is_builtin and not strict,
        )
        pruning, node = (
            (Pruning(), _ANYTHING) if is_verbatim else (self.definition.pruning(strict=strict), version.node)
        )
        content = dict(pruning.value(node, {key: each for key, each in document.items() if key not in _HEAD}))
        if version.has_status and document.get("status") is None:
            content.pop("status", None)  # its default is no status that anybody wrote
        metadata, problems = self._metadata(document.get("metadata"), None if is_verbatim else content)
        obj = self._assemble(version.api_version, metadata, content)
        vars(obj).update(__is_verbatim__=is_verbatim)
        if problems or pruning.problems:
            raise PartlyDecoded(obj, *problems, *pruning.problems)
        return obj

    def _assemble(self, api_version: str, metadata: Metadata, content: Mapping[str, Any]) -> Any:
        roots = self.roots(api_version)
        spec, status = (viewed(content.get(key), members(roots, key)) for key in _PARTS)
        obj = assemble(self.kind, metadata, spec, status)
        others = {
            key: each for key, each in content.items() if key not in _HEAD and (key not in _PARTS or each is None)
        }
        vars(obj).update(api_version=api_version, __others__=FrozenDict(others))
        return obj

    def as_returned(self, obj: Any, api_version: str) -> Any:
        """`obj` as a cluster would return it in some version, having stored it."""
        return self._assemble(api_version, obj.metadata, self.definition.returned(_written(obj), api_version))

    def _metadata(self, written: Any, content: Mapping[str, Any] | None) -> tuple[Metadata, list[Problem]]:
        """Without the `content` of its object, it gets no defaults."""
        metadata, problems = read_metadata(written)
        metadata = metadata if content is None else self.definition.defaulted(metadata, content)
        is_explained = any(each.path in ((), ("name",)) or each.meant == "name" for each in problems)
        if not (metadata.name or metadata.generate_name or is_explained):
            problems.append(Problem(("name",), "required", "is required"))
        if (
            namespace := (metadata.namespace or DEFAULT_NAMESPACE) if self.kind.namespaced else None
        ) != metadata.namespace:
            metadata = attrs.evolve(metadata, namespace=namespace)
        return metadata, [each._replace(path=("metadata", *each.path)) for each in problems]

    def frozen_document(self, obj: Any) -> dict[str, Any]:
        is_default = obj.status is None and obj.metadata.resource_version
        return {**_written(obj), **(self.definition.unwritten_status(obj.api_version) if is_default else {})}

    def rebuild(self, obj: Any, metadata: Metadata, status: Any) -> Any:
        """Without the subresource, the status is a field like any other, and so is not replaced."""
        is_apart = self.definition.versions[obj.api_version].has_status
        copy = assemble(self.kind, metadata, obj.spec, status if is_apart else obj.status)
        vars(copy).update(vars(obj))
        return copy

    def check_write(self, obj: Any, old: Any, of_status: bool, warn: Callable[[str, str | None], None]) -> list[Fault]:
        new, before = _written(self._formed(obj, old) if obj.__is_verbatim__ else obj), None
        if old is not None and (self.definition.converts or old.api_version == obj.api_version):
            before = self.definition.returned(_written(old), obj.api_version)
        elif old is not None:
            warn(f"was {old.api_version}, which only a cluster can convert, so it is checked as new", "apiVersion")
        errors, warnings = check_write(self.definition, obj.metadata, new, before, of_status)
        for each in warnings:
            warn(each.message, render(each.path) or None)
        if errors:
            raise Fault.combine(capped([*map(as_fault, errors)]))
        return []

    def _formed(self, obj: Any, old: Any) -> Any:
        """A verbatim object as if it were read from a file. Raises Invalid, but not for what `old` has too."""
        try:
            return self.decode(_written(obj))
        except PartlyDecoded as found:
            is_new = (each for each in found.problems if old is None or at(old, each.path) != at(obj, each.path))
            if faults := [*map(as_fault, is_new)]:
                raise Fault.combine(capped(faults)) from None
            return found.rest


def info_of(kind: type[Resource]) -> _Info:
    return cast(_Info, kind_info(kind))


def as_fault(problem: Problem) -> Fault:
    cls = Internal if problem.code == "rule-too-costly" else Invalid
    return cls(problem.message, code=problem.code, field=render(problem.path) or None)


class KubernetesResource(Resource, Sealed):
    """An object of a CRD, or of one of Kubernetes' own kinds. It stays in the version that it was written in."""

    __kind_info__ = _Info
    __definition__: ClassVar[Definition]
    __others__: Mapping[str, Any] = EMPTY
    """Its fields beside the metadata, the spec and the status."""
    __is_verbatim__ = False
    __empty_is_no_name__ = True
    name_rule = Pattern(r"[^/%]+", "free of / and %")

    def __attrs_post_init__(self) -> None:
        parts = {key: encode(part) for key in ("metadata", *_PARTS) if (part := getattr(self, key)) is not None}
        decoded = self.from_dict({"apiVersion": self.api_version, "kind": self.kind, **parts})
        for part in ("metadata", *_PARTS):
            object.__setattr__(self, part, getattr(decoded, part))
        vars(self).update(vars(decoded))

    @property
    def __document__(self) -> dict[str, Any]:
        parts = {key: unviewed(part) for key in _PARTS if (part := getattr(self, key)) is not None}
        return {"metadata": self.metadata, **self.__others__, **parts}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("metadata", *_PARTS):
            raise AttributeError(name)
        return getattr(Fields(self.__others__, info_of(type(self)).roots(self.api_version)), name)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def to_dict(self, *, secrets: bool = True, stored: bool = False, api_version: str | None = None) -> dict[str, Any]:
        """As it was written, or in another version as a cluster would return it: pruned by the version that it stores.

        The default of a status that nobody has written shows once the object is stored.
        """
        definition, document = self.__definition__, info_of(type(self)).frozen_document(self)
        if api_version is not None and api_version not in definition.versions:
            raise ValueError(f"{self.kind} can be written as {' or '.join(definition.versions)}, not as {api_version}")
        api_version = api_version or (type(self) if stored and definition.converts else self).api_version
        if api_version != self.api_version:
            document = definition.returned(document, api_version)
        if stored and self.status is None and definition.versions[api_version].has_status:
            document.pop("status", None)
        fresh: dict[str, Any] = encode(document)
        if not secrets and [fresh.pop(key) for key in definition.secret_fields if key in fresh]:
            fresh["metadata"].get("annotations", {}).pop(LAST_APPLIED, None)
        elif secrets and stored:
            add_unknown(fresh, provenance(self).unknown)
        return fresh

    def patch(self, patch: Mapping[str, Any]) -> Self:
        """A patch is for the version that it names, and otherwise for the object's own."""
        if not isinstance(patch, Mapping):
            return super().patch(patch)
        name = patch.get("apiVersion", self.api_version)
        if name != self.api_version and name in kind_info(type(self)).served_versions:
            return cast(Self, info_of(type(self)).as_returned(self, name).patch(patch))
        check_limits(dict(patch))
        document = info_of(type(self)).frozen_document(self) if "status" in patch else _written(self)
        patched = merge_patch(document, encode(patch))
        return self.from_dict(patched, stored=True) if self.__is_verbatim__ else copy_from(type(self), patched)

    def validate(self) -> None:
        """Check it as a create. Raises one Invalid that carries all that is wrong."""
        kind_info(type(self)).check_write(self, None, False, lambda message, field: None)


def _written(obj: KubernetesResource) -> dict[str, Any]:
    """Its document, which shares the object's values and so is only to be read."""
    last, document = _last_written[0]  # each rule of a write asks for the same one
    if last is not obj:
        head = {"apiVersion": obj.api_version, "kind": obj.kind}
        document = {**head, **obj.__document__, "metadata": encode(obj.metadata)}
        _last_written[0] = obj, document
    return dict(document)


def own_kinds(version: str | None = None) -> Sequence[type[Resource]]:
    """Pod, Deployment and the rest, in a version of Kubernetes or else in the newest. Raises ValueError."""
    return tuple(map(_own_kind, own_definitions(version)))


@functools.cache
def _own_kind(definition: Definition) -> type[Resource]:
    return kind_for(definition)


def kind_for(definition: Definition) -> type[Resource]:
    current = definition.current
    attributes = {
        "__definition__": definition,
        "api_version": current.api_version,
        "kind": definition.kind,
        "plural": definition.plural,
        "namespaced": definition.namespaced,
        "columns": columns_of(current),
        "versions": tuple(Version(name) for name in definition.versions if name != current.api_version),
    }
    return type(definition.kind, (KubernetesResource,), attributes)
