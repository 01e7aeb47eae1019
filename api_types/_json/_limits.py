"""How large and how deep one resource may be."""

import json
import marshal
from typing import Any

from fault import Invalid, PayloadTooLarge

MAX_BYTES = 3 << 20
MAX_DEPTH = 100

# A value counts as one below, but may take this many bytes as JSON (-1.2345678901234567e-100, and its comma).
_MOST_BYTES_PER_UNIT = 25


def too_large() -> PayloadTooLarge:
    return PayloadTooLarge(f"a resource may be at most {MAX_BYTES >> 20} MiB, with any aliases expanded")


def too_deep() -> Invalid:
    return Invalid(f"a resource may be nested at most {MAX_DEPTH} levels deep", code="too-deep")


def json_size(document: Any) -> int:
    """Bytes as compact UTF-8 JSON."""
    return len(json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass"))


def is_larger(document: Any, size: int) -> bool:
    """`json_size(document) > size`. Marshalling is several times quicker, and JSON is at most six times as long."""
    try:
        if len(marshal.dumps(document, 2)) * 6 <= size:
            return False
    except ValueError:
        pass
    return json_size(document) > size


def check_limits(document: Any) -> int:
    """Refuse a document that is past a limit, in bounded time even if it holds one list many times over, or itself.

    Returns a rough size: the number of its values and characters.
    """
    units, level = 0, [document] if isinstance(document, (dict, list, tuple)) else []
    for _ in range(MAX_DEPTH):
        deeper = []
        for container in level:
            units += len(container)
            for value in (*container, *container.values()) if isinstance(container, dict) else container:
                if isinstance(value, str):
                    units += len(value)
                elif isinstance(value, (dict, list, tuple)):
                    deeper.append(value)
                elif isinstance(value, int):
                    units += value.bit_length() >> 2
            if units > MAX_BYTES:
                raise too_large()
        if not (level := deeper):
            break
    else:
        raise too_deep()
    if units * _MOST_BYTES_PER_UNIT > MAX_BYTES and _is_oversized(document):
        raise too_large()
    return units


def _is_oversized(document: Any) -> bool:
    try:
        return json_size(document) > MAX_BYTES
    except (TypeError, ValueError):
        return False  # it is not JSON at all, and decoding will say where
