"""The keywords that the table of constraints adds to schemas. `|` joins two that are not both checks."""

import re
from collections.abc import Callable
from typing import Any

from admission.kubernetes._own import _checks as checks
from admission.kubernetes._own._checks import Check, holds
from admission.kubernetes._schema import CHECKS, address_bits, has_format, is_cidr, label_problems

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


def _is_schedule(text: str) -> object:
    if "TZ=" in text:  # an older CronJob may keep one
        return True
    if text.startswith("@"):
        return re.fullmatch("@(yearly|annually|monthly|weekly|daily|midnight|hourly|every .+)", text)
    fields = text.lower().split()
    return len(fields) == 5 and all(
        _is_span(span, *limits)
        for field, limits in zip(fields, _CRON_FIELDS, strict=True)
        for span in filter(None, field.split(","))
    )


def _is_span(text: str, least: int, most: int, names: str) -> bool:
    numbers = {name: least + index for index, name in enumerate(names.split())}
    if not (found := re.fullmatch(r"(?:[*?](?:-\w*)?|(\w{1,9})(?:-(\w{1,9}))?)(?:/0*[1-9][0-9]*)?", text)):
        return False
    ends = [int(each) if each.isdecimal() else numbers.get(each, -1) for each in found.groups() if each]
    return (bounds := [least, *ends, most]) == sorted(bounds)


_CRON_FIELDS = (
    *((0, 59, ""), (0, 23, ""), (1, 31, "")),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 6, "sun mon tue wed thu fri sat"),
)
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
SCHEDULE = text_that(_is_schedule, "be like @daily, or '0 3 * * *' with fields in 0-59, 0-23, 1-31, 1-12 and 0-6")
HOST = text_that(lambda host: has_format("dns1123Subdomain")(host.removeprefix("*.")), "be a DNS name in lower case")
ADDRESS = text_that(address_bits, "be an IP address")
RANGE = text_that(lambda text: is_cidr(text.strip()), "be a range, such as 10.0.0.0/8")
POD_FIELD = text_that(
    re.compile(
        r"metadata\.(name|namespace|uid|(labels|annotations)\['.+'\])|spec\.(host|nodeName|serviceAccountName)"
        r"|status\.(host|pod)IPs?"
    ).fullmatch,
    "be a field such as metadata.name, metadata.labels['app'], spec.nodeName or status.podIP",
)
