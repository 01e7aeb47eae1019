"""The values that the server reads by rules of their own. Each function raises ValueError with what is wrong."""

import base64
import decimal
import functools
import re
from decimal import Decimal
from typing import Any

from admission._cel import EvaluationError, amount_of_quantity

_NO_QUANTITY = "must be a quantity, such as 2, 500m or 1.5Gi"
_DECIMAL_SUFFIXES = dict(zip(range(-9, 19, 3), ("n", "u", "m", "", *"kMGTPE"), strict=True))
_ROUNDING_UP = decimal.Context(prec=1000, rounding=decimal.ROUND_UP)


def read_int32(value: Any) -> Any:
    if type(value) in (int, float) and not -(1 << 31) <= value < 1 << 31:
        raise ValueError("must fit in 32 bits")
    return value


def read_base64(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return base64.b64encode(base64.b64decode(re.sub("[\r\n]", "", value), validate=True)).decode()
    except ValueError:
        raise ValueError("must be base64; for plain text, a Secret has stringData and a ConfigMap has data") from None


def read_quantity(value: Any) -> str:
    if type(value) not in (str, int, float):
        raise ValueError(_NO_QUANTITY)
    return canonical(format(Decimal(repr(value)), "f") if type(value) is float else str(value).strip())


@functools.lru_cache(1024)
def canonical(text: str, finest: int = -9) -> str:
    """As the server writes a quantity: 0.5 is 500m, and 1024Mi is 1Gi. It is rounded up to 10 ** `finest`."""
    try:
        amount = amount_of_quantity(text)
    except (EvaluationError, ArithmeticError):
        raise ValueError(_NO_QUANTITY) from None
    if int(amount.as_tuple().exponent) < finest:
        amount = amount.quantize(Decimal(1).scaleb(finest), context=_ROUNDING_UP).normalize(_ROUNDING_UP)
    sign, digits, exponent = amount.as_tuple()
    if not amount:
        return "0"
    if text.endswith("i") and abs(amount) >= 1024 and int(exponent) >= 0:
        power = next(power for power in range(6, -1, -1) if int(amount) % 1024**power == 0)
        return f"{int(amount) // 1024**power}{('', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei')[power]}"
    thousands, zeros = divmod(int(exponent), 3)
    suffix = None if thousands and re.search("[eE].", text.removesuffix("i")) else _DECIMAL_SUFFIXES.get(3 * thousands)
    return "-" * sign + "".join(map(str, digits)) + "0" * zeros + (f"e{3 * thousands}" if suffix is None else suffix)
