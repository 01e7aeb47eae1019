from collections.abc import Sequence
from typing import Any

from api_types._internal import (
    Mismatch,
    PartlyDecoded,
    Problem,
    Provenance,
    R,
    check_limits,
    decoder_for,
    kind_info,
    repair,
    with_metadata,
)


def salvage(kind: type[R], document: dict[str, Any]) -> tuple[R | None, Sequence[Problem]]:
    """Decode as far as possible, with stand-ins for what is wrong, so that the rest can still be checked."""
    check_limits(document)
    info = kind_info(kind)
    try:
        return info.decode(document), ()
    except PartlyDecoded as found:
        return found.rest, found.problems
    except Mismatch as found:
        problems = found.problems
    try:
        document, _ = info.complete(
            version.up(document, stored=True) if (version := info.version_of(document)) else document
        )
        try:
            decoder_for(info.envelope, True)(document)
        except Mismatch as found:  # unlike `problems`, these include what only follows from a misspelling
            document = repair(info.envelope, document, (problem.path for problem in found.problems))
        obj = info.decode(document)
        return with_metadata(obj, provenance=Provenance(version.name)) if version else obj, problems
    except Mismatch:
        return None, problems
