"""The keywords that the table of constraints adds to schemas. `|` joins two that are not both checks."""

import re
from collections.abc import Callable
from typing import Any

from admission.kubernetes._own import _checks as checks
from admission.kubernetes._own._checks import Check, holds
from admission.kubernetes._schema import CHECKS, has_format, label_problems

Keywords = dict[str, Any]


def that(*all_of: Check) -> Keywords:
    return {CHECKS: all_of}


def such_that(test: Callable[[Any], object], message: str, path: str = "", code: str = "invalid") -> Keywords:
    return that(holds(test, message, path, code))


def among(*options: str) -> Keywords:
    return {"enum": [*options]}


def text_that(test: Callable[[Any], object], need: str) -> Keywords:
    return such_that(test, f"must {need}", code="wrong-format")


def name_that(test: Callable[[str], object], need: str) -> Check:
    """For a whole object, which may have only a generateName."""
    return holds(
        lambda root: "name" not in root["metadata"] or test(root["metadata"]["name"]),
        f"must {need}",
        "metadata.name",
        "wrong-format",
    )


def _is_port(port: int | str) -> object:
    if isinstance(port, int):
        return 0 < port < 65536
    return len(port) <= 15 and re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", port) and re.search("[a-z]", port)


BE_A_LABEL = "be a DNS label: 1 to 63 of a-z, 0-9 and '-', with a letter or a digit at each end"
_BE_A_KEY = "be 1 to 253 of A-Z, a-z, 0-9, '-', '_' and '.'"
_is_key = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}").fullmatch

REQUIRED: Keywords = {"required": True}
"""Neither missing nor empty."""
NOT_NEGATIVE: Keywords = {"minimum": 0}
POSITIVE: Keywords = {"minimum": 1}
PORT: Keywords = {"minimum": 1, "maximum": 65535}
MODE: Keywords = {"minimum": 0, "maximum": 0o777}
PORT_OR_NAME = text_that(
    _is_port, "be a number from 1 to 65535, or a name: at most 15 of a-z, 0-9 and '-', with a letter"
)
LABEL = text_that(has_format("dns1123Label"), BE_A_LABEL)
SUBDOMAIN = text_that(
    has_format("dns1123Subdomain"), "be a DNS name: a-z, 0-9, '-' and '.', with a letter or a digit at each end"
)
LABELS = that(label_problems)
KEY = text_that(_is_key, _BE_A_KEY)
KEYS = that(checks.valid_keys(_is_key, f"must {_BE_A_KEY}"))
AMOUNT = such_that(lambda text: not text.startswith("-"), "must not be negative", code="out-of-range")
COUNT_OR_PERCENT = text_that(
    lambda value: re.fullmatch("[0-9]+" + "%" * isinstance(value, str), str(value)),
    "be a count, or a percentage such as 25%",
)
RELATIVE = text_that(
    lambda path: not path.startswith("/") and ".." not in path.split("/"), "be a relative path with no .."
)
SCHEDULE = text_that(
    lambda text: text.startswith("@") or len(text.split()) == 5 or "TZ=" in text,
    "have five fields, as in '0 3 * * *', or be like @daily",
)
