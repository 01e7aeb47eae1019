from collections.abc import Sequence
from typing import Any

from api_types._internal import Mismatch, Problem, R, check_limits, decoder_for, kind_info, repair


def salvage(kind: type[R], document: dict[str, Any]) -> tuple[R | None, Sequence[Problem]]:
    """Decode as far as possible, with stand-ins for what is wrong, so that the rest can still be checked."""
    check_limits(document)
    info = kind_info(kind)
    try:
        return info.decode(document), ()
    except Mismatch as found:
        problems = found.problems
    document, _ = info.complete(document)
    try:
        try:
            decoder_for(info.envelope, True)(document)
        except Mismatch as found:  # unlike `problems`, these include what only follows from a misspelling
            document = repair(info.envelope, document, (problem.path for problem in found.problems))
        return info.decode(document), problems
    except Mismatch:
        return None, problems
