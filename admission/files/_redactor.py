"""Putting text that came from a variable back as it was written, whoever wrote the message that holds it."""

import json
import re
from collections.abc import Iterator, Mapping

from admission.files._report import Identities
from fault._wording import printable, quote

# A shorter value is looked for only as a whole word, and a very short one only in quotes. Or else the 1 of a
# variable would be taken out of "at most 15".
_ANYWHERE, _AS_A_WORD = 8, 3
_IN_BACKTICKS = re.compile(r"`[^`]*+`")
_WORD = re.compile(r"\$\{\w+\}|\w+")


class Redactor:
    """Its time does not grow with the number of values, as that of one regular expression for them all would."""

    def __init__(self, written: Mapping[str, str], identities: Identities) -> None:
        """`written` maps a value to how it was written."""
        self._texts = {f" {value}/": f" {text}/" for value, text in identities.namespaces.items()}
        self._texts |= {f"/{value} ": f"/{text} " for (_, value), text in identities.names.items()}
        self._words: dict[str, str] = {}
        for value, text in written.items():
            self._texts.update(_spellings(value, text))
            literal = set(_WORD.findall(text))
            for word in set(_WORD.findall(value)) - literal:
                self._words.setdefault(word, text if len(literal) == 1 else "${...}")
        lengths: dict[str, set[int]] = {}
        for spelling in self._texts:
            lengths.setdefault(spelling[:_AS_A_WORD], set()).add(len(spelling))
        self._lengths = {start: sorted(each, reverse=True) for start, each in lengths.items()}

    def __call__(self, message: str) -> str:
        return _IN_BACKTICKS.sub(self._word_by_word, "".join(self._pieces(message)))

    def _pieces(self, message: str) -> Iterator[str]:
        done = 0
        for start in range(len(message)):
            for length in self._lengths.get(message[start : start + _AS_A_WORD], ()):
                end = start + length
                if done < end <= len(message) and message[start:end] in self._texts and _counts(message, start, end):
                    yield message[done:start] + self._texts[message[start:end]]
                    done = end
        yield message[done:]

    def _word_by_word(self, match: re.Match[str]) -> str:
        """Cedar quotes pieces of a policy, in a layout of its own."""
        return _WORD.sub(lambda word: self._words.get(word[0], word[0]), match[0])


def _spellings(value: str, text: str) -> Iterator[tuple[str, str]]:
    quoted = {each[1:-1] for each in (quote(value), json.dumps(value), repr(value))}
    by_cedar = printable(value.replace("'", r"\'"))
    for form in {value, printable(value), by_cedar, *quoted}:
        if len(value) >= _AS_A_WORD:
            yield form, text
        else:
            yield from ((mark + form + mark, mark + text + mark) for mark in "\"'`")


def _counts(message: str, start: int, end: int) -> bool:
    """Whether a match is long enough to be no accident, or else is not part of a longer word."""
    edges = message[max(start - 1, 0) : start + 1] if start else "", message[end - 1 : end + 1]
    return end - start >= _ANYWHERE or not any(len(edge) == 2 and edge.isalnum() for edge in edges)
