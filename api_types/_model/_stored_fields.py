"""The fields that a kind stores, and which of them have a default that differs from one object to the next."""

import itertools
from collections.abc import Iterator
from datetime import date, time

from api_types._codec import encode
from api_types._json import Path, render
from api_types._shape import Computed, Field, Record, Shape, alternatives, parts, same

_MOST_PATHS = 20_000  # classes that contain each other have exponentially many
_TRIALS = 32


def stored_fields(envelope: Record) -> Iterator[tuple[str, Field | None]]:
    """Each path in the spec and status, with its field. Of a class that contains itself, only the first level."""

    def below(shape: Shape, path: Path, within: tuple[Shape, ...]) -> Iterator[tuple[str, Field | None]]:
        for option in (each for each in alternatives(shape) if each not in within):
            for key, part in parts(option).items():
                if isinstance(key, str):
                    yield render((*path, key)), option.fields[key] if isinstance(option, Record) else None
                yield from below(part, (*path, key), (*within, option))

    tops = (key for key in ("spec", "status") if key in envelope.fields)
    return itertools.islice(
        (each for key in tops for each in below(envelope.fields[key].shape, (key,), ())), _MOST_PATHS
    )


def is_generated(field: Field) -> bool:
    """Whether its default factory may give different values. One that reads other fields cannot be tried, so it may."""
    if not isinstance(field.default, Computed):
        return False
    if (make := field.default.make) is None or isinstance(first := make(), date | time):
        return True  # a clock may not tick while it is tried
    return any(not same(encode(first), encode(make())) for _ in range(_TRIALS))
