"""Refusing Cedar that cedarpy cannot be trusted with.

Its parser recurses on the C stack, so some hundreds of nested brackets or thousands of `if`s kill the process. Its
validator, when it runs short of stack, passes an expression that it has not checked. And it rewrites `x is T in y` and
`x has a.b` into forms that repeat `x`, so that nesting either takes exponential time.
"""

from collections.abc import Sequence

from admission.rules._cedar_statements import tokens_of

MAX_BYTES = 64 << 10
MAX_TOKENS = 4000
MAX_IFS = 50
MAX_NESTING = 50
MAX_REPEATED = 100_000

_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")
_BEFORE_OPERAND = frozenset(("&&", "||", ",", ":", ";", "then", "else"))


def excess(text: str) -> str | None:
    """The limit that `text` is past, if any."""
    if len(text.encode()) > MAX_BYTES:
        return f"may be at most {MAX_BYTES >> 10} KiB; split it over several policies"
    tokens = [token[0] for token in tokens_of(text)]
    return _too_deep(tokens) or _too_repetitive(tokens)


def _too_deep(tokens: Sequence[str]) -> str | None:
    length = ifs = depth = 0
    for token in tokens:
        length += 1
        ifs += token == "if"
        depth = max(0, depth + (token in _OPENING) - (token in _CLOSING))
        if depth > MAX_NESTING:
            return f"may nest brackets at most {MAX_NESTING} deep"
        if length > MAX_TOKENS:
            return f"may have at most {MAX_TOKENS} tokens in a statement; split it into several"
        if ifs > MAX_IFS:
            return f"may have at most {MAX_IFS} ifs in a statement; split it into several"
        if token == ";" and depth == 0:
            length = ifs = 0
    return None


def _too_repetitive(tokens: Sequence[str]) -> str | None:
    size = repeated = 0
    starts = [0]  # for each open bracket, the size at which its current operand began
    tested = 0  # inside the path of a `has`, the size of what each further step repeats
    for token in tokens:
        copy = 0
        if token == "is":
            copy = size - starts[-1]
        elif token == "has":
            tested = size - starts[-1]
        elif token == "." and tested:
            copy, tested = tested, tested + 2
        elif token in _OPENING:
            starts.append(size + 1)
        elif token in _CLOSING:
            starts, tested = starts[:-1] or [size], 0
        elif token in _BEFORE_OPERAND:
            starts[-1], tested = size + 1, 0
        size, repeated = size + 1 + copy, repeated + copy
        if repeated > MAX_REPEATED:
            return "nests or chains `is` and `has` too far, as each repeats its left side; join the tests with &&"
    return None
