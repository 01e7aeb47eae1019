"""A kind as a cluster knows it, whether from a CRD or as one of Kubernetes' own."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from admission.kubernetes._schema import Node, Pruning, as_read
from api_types import Metadata
from api_types._internal import EMPTY, Problem, version_rank
from fault import Internal

UNTYPED = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


class Served:
    """One version of a kind. `written` is its entry in the CRD."""

    def __init__(self, group: str, written: Mapping[str, Any], read_schema: Callable[[], Mapping[str, Any]]) -> None:
        self.written, self._read_schema = written, read_schema
        self.api_version: str = f"{group}/{written['name']}".removeprefix("/")
        self.has_status = "status" in written.get("subresources", EMPTY)
        self.scale: Mapping[str, str] = written.get("subresources", EMPTY).get("scale", EMPTY)

    @functools.cached_property
    def node(self) -> Node:
        """The schema of the whole document, which is read only now."""
        return Node.root(self._read_schema())

    @functools.cached_property
    def default_status(self) -> Mapping[str, Any]:
        """What a document gains where the subresource has a default."""
        node = self.node.properties.get("status") if self.has_status else None
        return {"status": as_read(node, node.default, defaults=True)} if node and node.default is not None else {}


class Definition:
    """`spec` is that of a CRD, whose schemas `read_schema` gives by the place of their version."""

    is_builtin = False
    is_incidental = False
    has_dns_names = True
    pruning = Pruning
    removed: Mapping[str, str] = EMPTY
    secret_fields: Sequence[str] = ()
    write_only: Sequence[str] = ()
    """The fields that a document may have and an object never has, so that no rule's path may name them."""

    def __init__(self, spec: Mapping[str, Any], read_schema: Callable[[int], Mapping[str, Any]]) -> None:
        self.group: str = spec["group"]
        self.kind: str = spec["names"]["kind"]
        self.plural: str = spec["names"]["plural"]
        self.namespaced: bool = spec["scope"] == "Namespaced"
        self.converts: bool = spec.get("conversion", EMPTY).get("strategy", "None") == "None"
        """Whether its versions differ in their schemas alone, so that no webhook is needed between them."""
        versions = [
            Served(self.group, each, functools.partial(read_schema, index))
            for index, each in enumerate(spec["versions"])
        ]
        self.versions = {each.api_version: each for each in versions if each.written.get("served")}
        self.storage = next(each for each in versions if each.written.get("storage"))

    @classmethod
    def unconverted(
        cls,
        group: str,
        kind: str,
        plural: str,
        scope: str,
        versions: Mapping[str, bool],
        read_schema: Callable[[int], Mapping[str, Any]] = lambda index: UNTYPED,
    ) -> Self:
        """No version converts to another. `versions` tells of each whether it has the status subresource."""
        spec = {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": scope,
            "conversion": {"strategy": "Webhook"},
            "versions": [
                {"name": name, "served": True, "storage": True, "subresources": {"status": {}} if has_status else {}}
                for name, has_status in versions.items()
            ],
        }
        return cls(spec, read_schema)

    @property
    def current(self) -> Served:
        """The version of its class: the one that is stored if that is served, and otherwise the newest."""
        return self.versions.get(self.storage.api_version) or max(self.versions.values(), key=_priority)

    def returned(self, document: Mapping[str, Any], api_version: str) -> dict[str, Any]:
        """A decoded document as the server returns it in some version, having stored it."""
        written, content = document["apiVersion"], {key: each for key, each in document.items() if key != "metadata"}
        if not self.converts and api_version != written:
            message = f"only a cluster can convert a {self.kind} from {written} to {api_version}"
            raise Internal(message, code="conversion-failed")
        storage = self.storage if self.converts else self.versions[written]
        if self.is_builtin:
            content = self.pruning(strict=False).value(storage.node, content)
        else:
            content = as_read(storage.node, content, defaults=True)
        if api_version != storage.api_version:
            content = as_read(self.versions[api_version].node, content, defaults=False)
        return {"apiVersion": api_version, "kind": self.kind, "metadata": document["metadata"]} | {
            key: each for key, each in content.items() if key != "apiVersion"
        }

    def unwritten_status(self, api_version: str) -> Mapping[str, Any]:
        """What a stored document without a status gains when it is read: the default of the version that is stored."""
        version = self.versions[api_version]
        default = (self.storage if self.converts else version).default_status
        return as_read(version.node, default, defaults=False) if default else default

    def deprecation(self, version: Served) -> str | None:
        if not version.written.get("deprecated"):
            return None
        living = [each for each in self.versions.values() if not each.written.get("deprecated")]
        newest = max([version, *living], key=_priority)
        advice = f"; use {newest.api_version} {self.kind}" if newest is not version else ""
        return str(
            version.written.get("deprecationWarning", f"{version.api_version} {self.kind} is deprecated{advice}")
        )

    def defaulted(self, metadata: Metadata, content: Mapping[str, Any]) -> Metadata:
        """The metadata of an object, with what the server adds to it."""
        return metadata

    def further_problems(self, document: Mapping[str, Any], old: Mapping[str, Any] | None) -> Iterable[Problem]:
        """What is wrong with a write of one of its objects, beyond what the schema says."""
        return ()


def _priority(version: Served) -> tuple[bool, str, int, int]:
    return priority(version.api_version)


def priority(version: str) -> tuple[bool, str, int, int]:
    """Kubernetes prefers any stable version to any beta."""
    major, stage, minor = (rank := version_rank(version)) or (0, "", 0)
    return rank is not None, stage, major, minor
