"""The phrases that messages share."""

import difflib
import json
from collections.abc import Iterable, Sequence

MOST_FAULTS = 1000
"""How many faults one check builds before it gives up."""
TOO_MANY = f"has more than {MOST_FAULTS} errors, so the rest was not checked"
MOST_HINTS = 50
"""How many unknown fields of one value get a guess at what was meant, since guessing is slow."""

_LONGEST_GUESS = 100


def quote(value: object) -> str:
    """Return a value as it should stand in a message: as JSON on one line, with no control character."""
    return printable(json.dumps(value, ensure_ascii=False, default=str))


def printable(text: str) -> str:
    """`text` on one line, with nothing that a terminal or a log would act on."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is probably a misspelling of."""
    by_folded = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word[:_LONGEST_GUESS].casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def hint(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: a guess, or else the words that are known."""
    names = list(known)
    if guess := closest(word, names):
        return f"; did you mean {quote(guess)}?"
    return f"; known: {some(sorted(names), 25)}" if names else ""


def some(names: Sequence[str], shown: int = 5, *, complete: bool = True) -> str:
    """The first few names, then a count of the rest."""
    rest = f" and {'' if complete else 'at least '}{len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest
