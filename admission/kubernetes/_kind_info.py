"""How the objects of a definition are decoded and checked, and the shape from which paths and rules work on them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import attrs

from admission.kubernetes._columns import parse_json_path
from admission.kubernetes._definition import UNTYPED, Definition
from admission.kubernetes._fields import Fields, members, viewed
from admission.kubernetes._schema import RESOURCE_KEYS, Node, Pruning, json_schema_of, read_metadata
from admission.kubernetes._writes import check_write
from api_types import Metadata, Resource
from api_types._internal import (
    DEFAULT_NAMESPACE,
    Described,
    Either,
    Field,
    FreeJson,
    FrozenDict,
    Items,
    KindInfo,
    Map,
    Mismatch,
    PartlyDecoded,
    Path,
    Problem,
    Record,
    Scalar,
    Shape,
    assemble,
    at,
    capped,
    encode,
    kind_info,
    must_be,
    record_of,
    render,
    shapes_at,
)
from fault import Fault, Internal, Invalid
from fault._wording import quote

PARTS = ("spec", "status")
_ANYTHING = Node(UNTYPED)
_SCALARS: dict[str, type] = {"string": str, "integer": int, "number": float, "boolean": bool}
_last_written: list[tuple[object, dict[str, Any]]] = [(None, {})]


class DefinedKindInfo(KindInfo):
    """Nothing here reads a schema until an object or a path needs it."""

    follows_kubernetes = True
    mistakes = generated_paths = ()
    implies_spec = False

    def __init__(self, kind: Any) -> None:
        self.definition: Definition = kind.__definition__
        super().__init__(kind)
        self.has_status = self.definition.current.has_status
        self.shares_its_group = self.definition.is_incidental
        self.removed = self.definition.removed
        self.has_hidden_fields = bool(self.definition.secret_fields)

    def _verify(self) -> None:
        pass

    @functools.cached_property
    def record(self) -> Record:
        return self.envelope_in(self.kind.api_version, self.definition.write_only)

    def envelope_in(self, api_version: str, without: Sequence[str] = ()) -> Record:
        root = self.definition.versions[api_version].node
        metadata = Field(name="metadata", argument="metadata", read_shape=lambda: record_of(Metadata))
        fields = {key: each for key, each in _fields_of(root).items() if key not in (*RESOURCE_KEYS, *without)}
        fields["metadata"] = metadata
        return Described(self.kind, fields, root.preserves, self.decode, functools.partial(self._json_schema, root))

    @functools.cached_property
    def envelope(self) -> Record:
        return self.envelope_in(self.kind.api_version) if self.definition.write_only else self.record

    def _json_schema(self, root: Node, writer: Any) -> dict[str, Any]:
        schema = json_schema_of(root)
        schema["properties"] |= {
            "apiVersion": {"type": "string", "enum": [self.kind.api_version]},
            "kind": {"type": "string", "enum": [self.kind.kind]},
            "metadata": writer.write(record_of(Metadata)),
        }
        del schema["x-kubernetes-embedded-resource"]
        return schema | {"required": [*dict.fromkeys((*RESOURCE_KEYS, *schema.get("required", ())))]}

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
        version = self.definition.versions[document["apiVersion"]]
        is_verbatim = self.definition.is_builtin and not strict
        pruning = Pruning() if is_verbatim else self.definition.pruning(strict=strict)
        node = _ANYTHING if is_verbatim else version.node
        content = dict(pruning.value(node, {key: each for key, each in document.items() if key not in RESOURCE_KEYS}))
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
        spec, status = (viewed(content.get(key), members(roots, key)) for key in PARTS)
        obj = assemble(self.kind, metadata, spec, status)
        others = {
            key: each
            for key, each in content.items()
            if key not in RESOURCE_KEYS and (key not in PARTS or each is None)
        }
        vars(obj).update(api_version=api_version, __others__=FrozenDict(others))
        return obj

    def as_returned(self, obj: Any, api_version: str) -> Any:
        """`obj` as a cluster would return it in some version, having stored it."""
        return self._assemble(api_version, obj.metadata, self.definition.returned(written_document(obj), api_version))

    def _metadata(self, written: Any, content: Mapping[str, Any] | None) -> tuple[Metadata, list[Problem]]:
        """Without the `content` of its object, it gets no defaults."""
        metadata, problems = read_metadata(written)
        metadata = metadata if content is None else self.definition.defaulted(metadata, content)
        is_explained = any(each.path in ((), ("name",)) or each.meant == "name" for each in problems)
        if not (metadata.name or metadata.generate_name or is_explained):
            problems.append(Problem(("name",), "required", "is required"))
        namespace = (metadata.namespace or DEFAULT_NAMESPACE) if self.kind.namespaced else None
        if namespace != metadata.namespace:
            metadata = attrs.evolve(metadata, namespace=namespace)
        return metadata, [each.under("metadata") for each in problems]

    def frozen_document(self, obj: Any) -> dict[str, Any]:
        is_default = obj.status is None and obj.metadata.resource_version
        return {**written_document(obj), **(self.definition.unwritten_status(obj.api_version) if is_default else {})}

    def rebuild(self, obj: Any, metadata: Metadata, status: Any) -> Any:
        """Without the subresource, the status is a field like any other, and so is not replaced."""
        is_apart = self.definition.versions[obj.api_version].has_status
        copy = assemble(self.kind, metadata, obj.spec, status if is_apart else obj.status)
        vars(copy).update(vars(obj))
        return copy

    def check_write(self, obj: Any, old: Any, of_status: bool, warn: Callable[[str, str | None], None]) -> list[Fault]:
        new, before = written_document(self._formed(obj, old) if obj.__is_verbatim__ else obj), None
        if old is not None and (self.definition.converts or old.api_version == obj.api_version):
            before = self.definition.returned(written_document(old), obj.api_version)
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
            return self.decode(written_document(obj))
        except PartlyDecoded as found:
            is_new = (each for each in found.problems if old is None or at(old, each.path) != at(obj, each.path))
            if faults := [*map(as_fault, is_new)]:
                raise Fault.combine(capped(faults)) from None
            return found.rest


def info_of(kind: type[Resource]) -> DefinedKindInfo:
    return cast(DefinedKindInfo, kind_info(kind))


def as_fault(problem: Problem) -> Fault:
    cls = Internal if problem.code == "rule-too-costly" else Invalid
    return cls(problem.message, code=problem.code, field=render(problem.path) or None)


def written_document(obj: Any) -> dict[str, Any]:
    """Its document, which shares the object's values and so is only to be read."""
    last, document = _last_written[0]  # each rule of a write asks for the same one
    if last is not obj:
        head = {"apiVersion": obj.api_version, "kind": obj.kind}
        document = {**head, **obj.__document__, "metadata": encode(obj.metadata)}
        _last_written[0] = obj, document
    return dict(document)


def _shape_of(node: Node | None) -> Shape:
    if node and node.schema.get("x-kubernetes-int-or-string"):
        return Either([Scalar(int), Scalar(str)])
    if not node or not node.type:
        return FreeJson()
    if node.type in _SCALARS:
        return Scalar(_SCALARS[node.type])
    if node.type == "array":
        return Items(_shape_of(node.items), tuple)
    if node.is_map and not node.properties:
        return Map(Scalar(str), _shape_of(node.values))
    is_open = node.preserves or node.is_map or node.is_resource
    return Described(
        Fields, _fields_of(node), is_open, functools.partial(_decode_part, node), lambda _: json_schema_of(node)
    )


def _fields_of(node: Node) -> dict[str, Field]:
    return {
        key: Field(name=key, argument=key, read_shape=functools.partial(_shape_of, member), default=member.default)
        for key, member in node.properties.items()
    }


def _decode_part(node: Node, written: Any) -> Any:
    pruning = Pruning()
    value = pruning.value(node, written)
    if pruning.problems:
        raise Mismatch(*pruning.problems)
    return viewed(value, [node])
