"""A write that the API server asks about, and what may come of it."""

from collections.abc import Sequence
from datetime import UTC, datetime

import attrs

from admission._core import Change, Identity, Operation
from admission.kubernetes._webhook._objects import is_stub
from api_types import Resource
from api_types._internal import NO_PROVENANCE, Key, bare_stub, same, with_metadata

_OF_THE_COLLECTOR = {"orphan", "foregroundDeletion"}
"""The finalizers that a repeated delete may remove."""


@attrs.frozen
class Write:
    """It commits only if the object is still `old`, or still absent. Otherwise the server asks again."""

    operation: Operation
    old: Resource | None
    new: Resource | None
    identity: Identity
    dry_run: bool = False
    is_eviction: bool = False

    @property
    def key(self) -> Key:
        return Change(self.operation, self.old, self.new).key

    @property
    def change(self) -> Change:
        """For rules, which see only the metadata of an object that does not decode."""
        old, new = (bare_stub(each) if each is not None and is_stub(each) else each for each in (self.old, self.new))
        return Change(self.operation, old, new)

    @property
    def is_repair(self) -> bool:
        """Whether it replaces an object that does not decode. Rules other than gates then check it as a create."""
        return is_stub(self.old) and self.new is not None and not is_stub(self.new)

    @property
    def before(self) -> Resource | None:
        """What `request.store` has in the object's place."""
        if self.old is None or self.is_repair:
            return None
        return with_metadata(bare_stub(self.old), provenance=NO_PROVENANCE) if is_stub(self.old) else self.old

    @property
    def ends_deletion(self) -> bool:
        """Whether it removes the last finalizer. The server then deletes the object, even if that has changed since."""
        if self.old is None or self.new is None or not self.old.metadata.deletion_timestamp:
            return False
        return bool(self.old.metadata.finalizers and not self.new.metadata.finalizers)

    def may_follow(self, later: Resource) -> bool:
        """Whether it can still commit though the object has changed to `later`, which few writes can."""
        return self.ends_deletion or (self.is_eviction and not later.metadata.deletion_timestamp)

    def outcomes(self) -> Sequence[Resource | None]:
        """What the object may become. None is gone, and there is no outcome if it stays as it is."""
        old, new = self.old, self.new
        if self.dry_run or same(old, new):
            return ()
        if new is not None or old is None:
            return (new, None) if self.ends_deletion else (new,)
        if not old.metadata.deletion_timestamp:  # finalizers or a grace period may keep it for a while
            return None, with_metadata(old, deletion_timestamp=datetime.now(UTC).replace(microsecond=0))
        return () if {*old.metadata.finalizers} - _OF_THE_COLLECTOR else (None,)
