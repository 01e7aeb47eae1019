"""A write that the API server asks about, and what may come of it."""

from collections.abc import Sequence
from datetime import UTC, datetime

import attrs

from admission._core import Identity, Operation
from admission.kubernetes._webhook._objects import is_stub
from api_types import Resource
from api_types._internal import Key, key_of, same, with_metadata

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

    @property
    def key(self) -> Key:
        subject = self.new or self.old
        assert subject
        return key_of(subject)

    @property
    def ends_deletion(self) -> bool:
        """Whether it removes the last finalizer. The server then deletes the object, even if that has changed since."""
        old, new = self.old, self.new
        return bool(old and new and old.metadata.deletion_timestamp and old.metadata.finalizers) and not (
            new and new.metadata.finalizers
        )

    def outcomes(self) -> Sequence[Resource | None]:
        """What the object may become. None is gone, and there is no outcome if it stays as it is."""
        old, new = self.old, self.new
        if self.dry_run or (not is_stub(old) and same(old, new)):
            return ()
        if new or not old:
            return (new, None) if self.ends_deletion else (new,)
        if not old.metadata.deletion_timestamp:  # finalizers or a grace period may keep it for a while
            return None, with_metadata(old, deletion_timestamp=datetime.now(UTC).replace(microsecond=0))
        return () if {*old.metadata.finalizers} - _OF_THE_COLLECTOR else (None,)
