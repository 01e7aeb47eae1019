"""What is told of an error in a rule. Its text may quote any value that the rule could read."""

import contextlib
import contextvars
import logging
import traceback
from collections.abc import Iterable, Iterator

from admission._storage import setting
from fault import Fault
from fault._wording import printable

_log = logging.getLogger("admission")
_LONGEST_ERROR = 1000
_is_showing = contextvars.ContextVar("is_showing", default=False)


@contextlib.contextmanager
def showing_errors() -> Iterator[None]:
    """For unit tests, whose secrets are made up."""
    with setting(_is_showing, True):
        yield


def without_error_text(fault: Fault) -> Fault:
    """A copy whose chained error keeps only the name of its class and its traceback."""
    if _is_showing.get():
        return fault
    copy = fault.replace(causes=tuple(map(without_error_text, fault.causes)))
    if (error := fault.__cause__) is not None:
        stand_in = type(type(error).__name__, (Exception,), {"__module__": type(error).__module__})
        copy.__cause__ = stand_in("(the text is left out, as it may hold a secret)").with_traceback(error.__traceback__)
    return copy


def log_crashes(faults: Iterable[Fault]) -> None:
    for fault in faults:
        if fault.code == "admission-crashed" and (error := fault.__cause__) is not None:
            frames = (
                f'  File "{at.filename}", line {at.lineno}, in {at.name}'
                for at in traceback.extract_tb(error.__traceback__)
            )
            last = f"{type(error).__name__}: {printable(str(error)[:_LONGEST_ERROR])}"
            _log.error("%s", "\n".join((printable(str(fault)), "Traceback (most recent call last):", *frames, last)))
