"""A definition as a kind: a subclass of `Resource` that stores, rules and the server take like any other."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, cast

from admission.kubernetes._columns import columns_of
from admission.kubernetes._definition import Definition
from admission.kubernetes._fields import Fields, unviewed
from admission.kubernetes._kind_info import PARTS, DefinedKindInfo, info_of, written_document
from admission.kubernetes._own import own_definitions
from api_types import Pattern, Resource, Version
from api_types._internal import (
    EMPTY,
    LAST_APPLIED,
    Sealed,
    add_unknown,
    check_limits,
    copy_from,
    encode,
    kind_info,
    merge_patch,
    provenance,
)


class KubernetesResource(Resource, Sealed):
    """An object of a CRD, or of one of Kubernetes' own kinds. It stays in the version that it was written in."""

    __kind_info__ = DefinedKindInfo
    __definition__: ClassVar[Definition]
    __others__: Mapping[str, Any] = EMPTY
    """Its fields beside the metadata, the spec and the status."""
    __is_verbatim__ = False
    __empty_is_no_name__ = True
    name_rule = Pattern(r"[^/%]+", "free of / and %")

    def __attrs_post_init__(self) -> None:
        parts = {key: encode(part) for key in ("metadata", *PARTS) if (part := getattr(self, key)) is not None}
        decoded = self.from_dict({"apiVersion": self.api_version, "kind": self.kind, **parts})
        for part in ("metadata", *PARTS):
            object.__setattr__(self, part, getattr(decoded, part))
        vars(self).update(vars(decoded))

    @property
    def __document__(self) -> dict[str, Any]:
        parts = {key: unviewed(part) for key in PARTS if (part := getattr(self, key)) is not None}
        return {"metadata": self.metadata, **self.__others__, **parts}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("metadata", *PARTS):
            raise AttributeError(name)
        if name in self.__definition__.secret_fields and name in self.__others__:
            return Fields(self.__others__[name], ())  # whose repr has no value, unlike that of a map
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
        if not secrets and definition.secret_fields:
            fresh = {key: each for key, each in fresh.items() if key not in definition.secret_fields}
            fresh["metadata"].get("annotations", {}).pop(LAST_APPLIED, None)  # it may hold earlier data too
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
        document = info_of(type(self)).frozen_document(self) if "status" in patch else written_document(self)
        patched = merge_patch(document, encode(patch))
        return self.from_dict(patched, stored=True) if self.__is_verbatim__ else copy_from(type(self), patched)

    def validate(self) -> None:
        """Check it as a create. Raises one Invalid that carries all that is wrong."""
        kind_info(type(self)).check_write(self, None, False, lambda message, field: None)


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
