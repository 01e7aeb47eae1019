"""What policies need to know of the kinds that a cluster serves."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from admission.kubernetes._definition import Definition
from api_types import GVK, Resource
from api_types._internal import kind_info


class ApiResource(NamedTuple):
    """One served version of a kind."""

    gvk: GVK
    plural: str
    namespaced: bool
    is_builtin: bool = False
    """Whether it is one of Kubernetes' own, to which a cluster's admission plugins may add defaults."""
    converts: bool = True
    """Whether an object can be converted to this version without a cluster."""
    has_status: bool = True
    """Whether it has the status subresource."""

    @property
    def api_version(self) -> str:
        return f"{self.gvk.group}/{self.gvk.version}".removeprefix("/")


def versions_of(kind: type[Resource]) -> list[ApiResource]:
    """Those of a kind that is declared in Python."""
    served = kind_info(kind).served_versions
    return [
        ApiResource(kind.gvk._replace(version=each.rpartition("/")[2]), kind.plural, kind.namespaced) for each in served
    ]


def _served_by(definition: Definition) -> list[ApiResource]:
    return [
        ApiResource(
            GVK(definition.group, each.written["name"], definition.kind),
            definition.plural,
            definition.namespaced,
            definition.is_builtin,
            definition.converts,
            each.has_status,
        )
        for each in definition.versions.values()
    ]


class Resources:
    def __init__(self, definitions: Iterable[Definition]) -> None:
        self._by_kind = {(each.group, each.kind): _served_by(each) for each in definitions}

    def versions(self, gvk: GVK) -> Sequence[ApiResource]:
        return self._by_kind.get((gvk.group, gvk.kind), ())

    def find(self, gvk: GVK) -> ApiResource | None:
        return next((each for each in self.versions(gvk) if each.gvk == gvk), None)
