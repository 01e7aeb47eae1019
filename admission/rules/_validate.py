import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from admission._core import ChecksConstraints, Operation, Request, Validating
from api_types import Resource
from api_types._internal import render
from fault import Fault

_NAME = r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?"
_DNS_PART = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_LABEL_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_PART}(?:\.{_DNS_PART})*/)?{_NAME}", re.ASCII)
_LABEL_VALUE = re.compile(rf"(?:{_NAME})?", re.ASCII)
_SYNTAX = "at most 63 of A-Z, a-z, 0-9, '-', '_' and '.', with a letter or a digit at each end"
_MOST_WARNINGS = 20


class Validate(Validating, ChecksConstraints):
    """Refuses what `obj.validate()` finds. It suits every kind: a pipeline without it checks no constraint.

    It also warns of a label that Kubernetes would refuse.
    """

    name = "validate"
    operations = (Operation.CREATE, Operation.UPDATE, Operation.UPDATE_STATUS)

    def validate(self, request: Request[Resource]) -> Iterable[Fault] | None:
        if (labels := request.object.metadata.labels) and request.operation is not Operation.UPDATE_STATUS:
            for key, need in itertools.islice(_bad_labels(labels), _MOST_WARNINGS):
                request.warn(f"Kubernetes would refuse this label: {need}", render(("metadata", "labels", key)))
        obj: Any = request.object
        if (returned := obj.validate()) is None:  # a kind's own may return its faults by mistake
            return None
        found = returned if isinstance(returned, list | tuple) else [returned]
        return [each for each in found if isinstance(each, Fault)]


def _bad_labels(labels: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key, value in labels.items():
        if not _LABEL_KEY.fullmatch(key):
            yield key, f"a key is an optional prefix such as example.com/, and then {_SYNTAX}"
        if not _LABEL_VALUE.fullmatch(value):
            yield key, f"a value is {_SYNTAX}"
