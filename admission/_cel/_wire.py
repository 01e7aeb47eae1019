"""As much of Protocol Buffers' encoding as it takes to exchange syntax trees and values with the engine."""

from typing import Any


def fields(message: bytes) -> dict[int, list[Any]]:
    """The values of each field by its number: an int for a varint, and bytes for anything else."""
    found: dict[int, list[Any]] = {}
    at, end = 0, len(message)
    while at < end:
        tag, value = message[at], message[at + 1]  # no field of CEL's messages needs a second byte for its tag
        at += 2
        if tag & 7 == 1:
            found.setdefault(tag >> 3, []).append(message[at - 1 : (at := at + 7)])
            continue
        shift = 7
        while message[at - 1] > 127:
            value = value & ((1 << shift) - 1) | message[at] << shift
            at, shift = at + 1, shift + 7
        found.setdefault(tag >> 3, []).append(message[at : (at := at + value)] if tag & 7 else value)
    return found


def field(number: int, value: bytes | str | int) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value % (1 << 64))
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def packed(type_name: str, message: bytes) -> bytes:
    """A `google.protobuf.Any`."""
    return field(1, f"type.googleapis.com/{type_name}") + field(2, message)


def _varint(value: int) -> bytes:
    return bytes((value,)) if value < 128 else bytes((value & 127 | 128,)) + _varint(value >> 7)
