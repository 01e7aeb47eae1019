"""The printer columns of a CRD, whose paths are written in JSONPath."""

import re

from admission.kubernetes._definition import Served
from api_types._internal import EACH, FirstWith, Path
from fault._wording import quote

_STEP = re.compile(
    r"""\.(?P<name>(?>(?:[^.\[\\]|\\.)+))|\.?\[(?:
        (?P<index>[0-9]{1,9}) | (?P<all>[*:]) | '(?P<quoted>[^']*+)'
        | \?\(\s*+@\.(?P<key>[\w-]++)\s*+==\s*+(?P<mark>["'])(?P<value>[^"']*+)(?P=mark)\s*+\)
    )\]""",
    re.VERBOSE,
)


def columns_of(version: Served) -> dict[str, str]:
    """Those that `kubectl get` shows without `-o wide`. Every table ends with the age anyway."""
    declared = version.written.get("additionalPrinterColumns", ())
    shown = (
        each for each in declared if not each.get("priority") and each["jsonPath"] != ".metadata.creationTimestamp"
    )
    return {each["name"]: each["jsonPath"] for each in shown}


def parse_json_path(text: str) -> Path:
    """Fields, indexes, `[*]` and filters such as `[?(@.type=="Ready")]`. Raises ValueError for anything else."""
    path: list[str | int] = []
    position = 0
    while position < len(text):
        if not (step := _STEP.match(text, position)):
            raise ValueError(f"{quote(text)} uses more of JSONPath than fields, indexes and filters by one field")
        if step["key"]:
            path.append(FirstWith.of(step["key"], step["value"]))
        elif step["index"] or step["all"]:
            path.append(int(step["index"] or EACH))
        else:
            path.append(re.sub(r"\\(.)", r"\1", step["name"] or step["quoted"]))
        position = step.end()
    return tuple(path)
