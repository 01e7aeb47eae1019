"""Where and how strictly a rule applies."""

import enum
from collections.abc import Mapping

import attrs

from admission._core._request import Change, Identity, name_list
from api_types._internal import LabelSelector
from fault import BadRequest, quote

_LONGEST = 86_400


class Mode(enum.StrEnum):
    """How strictly a rollout applies a rule."""

    ENFORCE = "enforce"
    WARN = "warn"
    """Tell the caller, but neither block nor change the write."""
    AUDIT = "audit"
    """Like `WARN`, except that the result appears only in the review's steps."""
    OFF = "off"


@attrs.frozen
class Rollout:
    """How strictly, and to which writes, one rule applies."""

    mode: Mode = attrs.field(default=Mode.ENFORCE, converter=Mode)
    namespaces: tuple[str, ...] = attrs.field(default=(), converter=name_list, kw_only=True)
    """If any are given, the rule applies only to writes in these namespaces."""
    exempt_namespaces: tuple[str, ...] = attrs.field(default=(), converter=name_list, kw_only=True)
    labels: str | Mapping[str, str] = attrs.field(default="", kw_only=True)
    """The rule applies only if the old or new object matches this selector, so removing a label does not evade it."""
    exempt_subjects: tuple[str, ...] = attrs.field(default=(), converter=name_list, kw_only=True)
    exempt_groups: tuple[str, ...] = attrs.field(default=(), converter=name_list, kw_only=True)
    ratchet: bool = attrs.field(default=False, kw_only=True)
    """Let an update pass with an error that the stored object also has, if the value of that field is unchanged."""
    timeout: float | None = attrs.field(default=None, kw_only=True)
    """Seconds before the rule is Unavailable. A remote rule has 10 by default and is then abandoned, and any other
    stops at its next read."""
    fail_open: bool = attrs.field(default=False, kw_only=True)
    """Turn a timeout or crash of the rule into a warning. A refusal or a failing store still refuses the write."""
    _selector: LabelSelector = attrs.field(init=False, repr=False, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.timeout is not None and not (type(self.timeout) in (int, float) and 0 < self.timeout <= _LONGEST):
            raise ValueError(f"a timeout must be more than 0 and at most {_LONGEST} seconds, or None")
        if not isinstance(self.fail_open, bool):
            raise TypeError("fail_open must be True or False")
        if not self._selector.can_match:
            raise ValueError(f"no labels can match {quote(self.labels)}; for one of several values, write env in (a,b)")
        if self.namespaces and set(self.namespaces) <= set(self.exempt_namespaces):
            raise ValueError("a rollout exempts every namespace that it selects; to switch a rule off, use Mode.OFF")

    @_selector.default
    def _parse_labels(self) -> LabelSelector:
        try:
            return LabelSelector(self.labels)
        except BadRequest as fault:
            raise ValueError(fault.message) from None

    def exemption(self, change: Change, identity: Identity) -> str | None:
        """Return the reason why the rule skips this change, or None if it runs."""
        if self.mode is Mode.OFF:
            return "switched off"
        if (namespace := change.key[1]) in self.exempt_namespaces:
            return "exempt namespace"
        if self.namespaces and namespace not in self.namespaces:
            return "namespace not selected"
        if identity.subject in self.exempt_subjects:
            return "exempt subject"
        if not set(self.exempt_groups).isdisjoint(identity.groups):
            return "exempt group"
        if not any(self._selector.matches(obj.metadata.labels) for obj in change[1:] if obj is not None):
            return "labels not selected"
        return None


ENFORCED = Rollout()
