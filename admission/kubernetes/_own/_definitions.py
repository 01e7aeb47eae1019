"""The kinds that a version of Kubernetes can serve, with its alpha and beta versions."""

import functools
import json
import lzma
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from typing import Any

import attrs

from admission.kubernetes._definition import UNTYPED, Definition, check_definition, check_header, priority
from admission.kubernetes._own._constraints import constraints_in
from admission.kubernetes._own._schemas import Schemas
from admission.kubernetes._own._updates import forbidden_changes
from admission.kubernetes._schema import Unmarshalling, Validation
from api_types import Metadata
from api_types._internal import Problem, at, plural_of
from fault._wording import quote

_DNS_NAMED = frozenset(
    """ConfigMap ControllerRevision CronJob DaemonSet Deployment EndpointSlice Endpoints HorizontalPodAutoscaler Ingress
    IngressClass Job Lease LimitRange MutatingWebhookConfiguration NetworkPolicy Node PersistentVolume
    PersistentVolumeClaim Pod PodTemplate PriorityClass ReplicaSet ReplicationController ResourceQuota RuntimeClass
    Secret ServiceAccount StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
    ValidatingWebhookConfiguration""".split()  # noqa: SIM905
)
"""The kinds whose names are DNS subdomains. Some others have a stricter rule among the constraints."""
_WITHOUT_GO_TYPES = ("extensions/v1beta1 PodSecurityPolicy", "policy/v1beta1 PodSecurityPolicy")


class _Own(Definition):
    is_builtin = True
    pruning = Unmarshalling

    def further_problems(self, document: Mapping[str, Any], old: Mapping[str, Any] | None) -> Iterable[Problem]:
        if old is None or not (problems := [*forbidden_changes(document, old)]):
            return ()
        was_refused = Validation(self.versions[old["apiVersion"]].node, old).errors  # so no cluster holds it
        return () if was_refused else problems


class _Secret(_Own):
    secret_fields = ("data", "stringData")
    write_only = ("stringData",)


class _Namespace(_Own):
    def defaulted(self, metadata: Metadata, content: Mapping[str, Any]) -> Metadata:
        own = {"kubernetes.io/metadata.name": metadata.name} if 0 < len(metadata.name) < 64 else {}
        return attrs.evolve(metadata, labels={**metadata.labels, **own})


class _LimitRange(_Own):
    def defaulted(self, metadata: Metadata, content: Mapping[str, Any]) -> Metadata:
        return metadata if metadata.name or metadata.generate_name else attrs.evolve(metadata, name=str(uuid.uuid4()))


class _LabelledLikeItsPods(_Own):
    def defaulted(self, metadata: Metadata, content: Mapping[str, Any]) -> Metadata:
        labels = at(content, ("spec", "template", "metadata", "labels"))
        return attrs.evolve(metadata, labels=labels) if labels and not metadata.labels else metadata


class _CustomResourceDefinition(Definition):
    is_builtin = True

    def further_problems(self, document: Mapping[str, Any], old: Mapping[str, Any] | None) -> Iterable[Problem]:
        if (problems := check_definition(document)[1]) or old is None or check_header(old)[1]:
            return problems
        return forbidden_changes(document, old)


_CLASSES: Mapping[str, type[Definition]] = {
    "Secret": _Secret,
    "Namespace": _Namespace,
    "LimitRange": _LimitRange,
    "Job": _LabelledLikeItsPods,
    "ReplicationController": _LabelledLikeItsPods,
    "CustomResourceDefinition": _CustomResourceDefinition,
}


def own_definitions(version: str | None = None) -> Sequence[Definition]:
    """Those of a version such as 1.34 or v1.34.2, or else of the newest. Raises ValueError for an unknown one."""
    known = [*_releases()]
    found = re.fullmatch(r"v?(1\.[0-9]+)(\.[0-9]+([-+].*)?)?", known[-1] if version is None else str(version).strip())
    if not found or found[1] not in known:
        raise ValueError(f"the Kubernetes version must be from {known[0]} to {known[-1]}, not {quote(version)}")
    return _definitions(found[1])


@functools.cache
def _releases() -> Mapping[str, bytes]:
    """The line of each version, oldest first. It starts with the version, so that only one has to be parsed."""
    lines = lzma.decompress(resources.files(__package__).joinpath("schemas.jsonl.xz").read_bytes()).splitlines()
    return {line.split(b'"', 4)[3].decode(): line for line in lines}


@functools.cache
def _definitions(version: str) -> Sequence[Definition]:
    release, by_kind = json.loads(_releases()[version]), dict[tuple[str, str], list[Any]]()
    for each in sorted(release["kinds"], key=lambda each: priority(each["version"]), reverse=True):
        by_kind.setdefault((each["group"], each["kind"]), []).append(each)
    schemas = Schemas(release["types"], constraints_in(version))
    definitions = [_definition(by_kind[key], schemas) for key in sorted(by_kind)]
    successors, removed = {each.kind: each.current.api_version for each in definitions}, {}
    for name in (*release["removed"], *_WITHOUT_GO_TYPES):
        advice = f"; use {successor}" if (successor := successors.get(name.split()[1])) else ""
        removed[name] = f"Kubernetes {version} no longer serves {name}{advice}"
    for definition in definitions:
        definition.removed = removed
    return definitions


def _definition(versions: Sequence[Any], schemas: Schemas) -> Definition:
    """`versions` has the preferred one first."""
    group, kind, namespaced = (versions[0][key] for key in ("group", "kind", "namespaced"))
    definition = _CLASSES.get(kind, _Own).unconverted(
        group,
        kind,
        "endpoints" if kind == "Endpoints" else plural_of(kind),
        "Namespaced" if namespaced else "Cluster",
        {each["version"]: each["status"] for each in versions},
        lambda index: schemas.of_kind(name) if (name := versions[index]["type"]) in schemas.types else UNTYPED,
    )
    definition.has_dns_names = kind in _DNS_NAMED
    return definition
