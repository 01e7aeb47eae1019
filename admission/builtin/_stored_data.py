"""The rules that guard stored data: key-value stores, buckets and sites. No lock covers what a prober looks at."""

from abc import abstractmethod
from collections.abc import Awaitable, Iterator
from typing import Any, Protocol

from admission._core import Operation, Request
from admission._declared import DeletionProtection
from admission.builtin._links import bindings_to
from admission.rules import Immutable, Quota
from api_types import Resource
from api_types.v1alpha1 import Bucket, KVStore, Site
from fault import Conflict, Fault, Internal, Unavailable
from fault._wording import quote


class KVProber(Protocol):
    """Tells the bundled rules whether a key-value store still holds keys."""

    def has_any(self, prefix: str, /) -> bool | Awaitable[bool]:
        """Whether any key starts with `prefix`."""


class BlobProber(Protocol):
    """Tells the bundled rules whether a bucket still holds objects."""

    def has_any(self, prefix: str, /) -> bool | Awaitable[bool]:
        """Whether any object's name starts with `prefix`."""


class KVStoreQuota(Quota):
    """Limits the number of KVStores in a namespace. A limit of 0 or less turns it off."""

    def __init__(self, max_per_namespace: int) -> None:
        super().__init__(KVStore, max_per_namespace if max_per_namespace > 0 else None)


class BucketQuota(Quota):
    """Limits the number of Buckets in a namespace. A limit of 0 or less turns it off."""

    def __init__(self, max_per_namespace: int) -> None:
        super().__init__(Bucket, max_per_namespace if max_per_namespace > 0 else None)


class SitePrefixImmutable(Immutable):
    """Refuses a change to the prefix of a Site."""

    def __init__(self) -> None:
        super().__init__(Site, "spec.prefix", reason="a change would orphan the objects under it")


class _DataProtection(DeletionProtection):
    """Protects what Functions are bound to, and also what a prober finds data in."""

    def __init__(self, kind: type[Resource], prober: KVProber | BlobProber | None) -> None:
        super().__init__(f"{kind.kind.lower()}-deletion-protection", bindings_to(kind))
        if prober is not None and not hasattr(prober, "has_any"):
            raise TypeError(f"the prober of {self.name} must have a method has_any(prefix)")
        self._prober = prober

    @abstractmethod
    def _at_risk(self, request: Request[Any], old: Any) -> Iterator[tuple[str, Fault]]:
        """Each place that the write would orphan, relative to the object, and what to say if it holds data."""

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        yield from super().validate(request)
        if self._prober is None or request.old is None:
            return
        for place, refusal in self._at_risk(request, request.old):
            prefix = f"{request.namespace}/{request.old.metadata.name}/{place}"
            if _holds_data(request, self._prober, prefix):
                yield refusal


def _holds_data(request: Request[Any], prober: KVProber | BlobProber, prefix: str) -> bool:
    try:
        answer = request.wait(prober.has_any(prefix))
        if answer is None:
            raise TypeError("has_any() must return True or False")
    except (Internal, Unavailable):
        raise
    except Exception as error:
        raise Internal("the prober failed", code="prober-failed") from error
    return bool(answer)


class KVStoreDeletionProtection(_DataProtection):
    """Refuses to delete a KVStore that is bound to a Function or holds keys, and to drop a table that is bound."""

    def __init__(self, prober: KVProber | None = None) -> None:
        super().__init__(KVStore, prober)

    def _at_risk(self, request: Request[KVStore], old: KVStore) -> Iterator[tuple[str, Fault]]:
        if request.operation is Operation.DELETE:
            message = f"KVStore {quote(old.metadata.name)} still holds keys; empty it first"
            yield "", Conflict(message, code="holds-data")


class BucketDeletionProtection(_DataProtection):
    """Refuses to delete a Bucket, or to drop one of its prefixes, while it is bound to a Function or holds objects."""

    def __init__(self, prober: BlobProber | None = None) -> None:
        super().__init__(Bucket, prober)

    def _at_risk(self, request: Request[Bucket], old: Bucket) -> Iterator[tuple[str, Fault]]:
        kept = (
            set() if request.operation is Operation.DELETE else {prefix.name for prefix in request.object.spec.prefixes}
        )
        for prefix in old.spec.prefixes:
            if prefix.name not in kept:
                message = f"prefix {quote(prefix.name)} still holds objects; empty it first"
                yield f"{prefix.name}/", Conflict(message, code="holds-data", field="spec.prefixes")
