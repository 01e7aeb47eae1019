"""Refusing Cedar that cedarpy cannot be trusted with.

Its parser recurses on the C stack, so some hundreds of nested brackets or thousands of `if`s kill the process. And
its validator, when it runs short of stack, passes an expression that it has not checked.
"""

import re

MAX_BYTES = 64 << 10
MAX_TOKENS = 4000
MAX_IFS = 50
MAX_NESTING = 50

# Strings and comments end where Cedar's lexer ends them, or brackets could hide in the difference.
_TOKEN = re.compile(
    r'(?P<comment>//[^\n\r]*)|"(?:[^"\\]|\\[\s\S])*+"?|[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[=!<>]=|&&|\|\||::|\S'
)


def excess(text: str) -> str | None:
    """The limit that `text` is past, if any."""
    if len(text.encode()) > MAX_BYTES:
        return f"may be at most {MAX_BYTES >> 10} KiB; split it over several policies"
    tokens = ifs = depth = 0
    for match in _TOKEN.finditer(text):
        if match["comment"]:
            continue
        token = match[0]
        tokens += 1
        ifs += token == "if"
        depth = max(0, depth + (token in ("(", "[", "{")) - (token in (")", "]", "}")))
        if depth > MAX_NESTING:
            return f"may nest brackets at most {MAX_NESTING} deep"
        if tokens > MAX_TOKENS:
            return f"may have at most {MAX_TOKENS} tokens in a statement; split it into several"
        if ifs > MAX_IFS:
            return f"may have at most {MAX_IFS} ifs in a statement; split it into several"
        if token == ";" and depth == 0:
            tokens = ifs = 0
    return None
