"""Checking a kind's conversions."""

from api_types import Resource
from api_types._internal import differences, kind_info, render
from fault import Fault
from fault._wording import some

__tracebackhide__ = True


def assert_round_trips(obj: Resource) -> None:
    """Assert that converting `obj` to each served version of its kind and back gives the same object.

    Pass an object that every version can represent, with values that are not the defaults.
    """
    kind, failures = type(obj), []
    if not (versions := kind_info(kind).served_versions[1:]):
        raise AssertionError(f"{kind.kind} has no other version that is served, so there is nothing to check")
    for name in versions:
        try:
            changed = [render(path) for path in differences(obj, kind.from_dict(obj.to_dict(api_version=name)))]
        except Fault as fault:
            raise AssertionError(f"{obj!r} does not survive {name}: {fault}") from fault
        failures += [f"through {name}, it changes at {some(changed, 10)}"] if changed else []
    if failures:
        raise AssertionError(f"{obj!r} does not round-trip: {'; '.join(failures)}")
