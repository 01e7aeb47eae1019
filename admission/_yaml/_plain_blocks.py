"""A short cut for the documents that most people write: indented blocks of words and small numbers, one to a line.

It reads those five times as fast as events do. It gives up on anything else, and so on all that could be a mistake,
be read otherwise by kubectl or come near a limit. libyaml stays the judge of what YAML is.
"""

import re
from typing import Any

from admission._yaml._kubectl import KUBECTL_WORDS

_LONGEST, _DEEPEST = 100_000, 40
_LINE = re.compile(
    r"""^(?:
        \ *+ (?:\#[ -~]*+)?                                       # a blank line or a comment
      | (\ *+) (-\ )? (?: ([A-Za-z][\w./-]{0,200}+) : (?=\ |$) \ *+ )?  # the indentation, a dash and a key
        (?: ([A-Za-z/] (?> (?:[\w./@+=-]++ | [:\ ](?=[\w/]))* )   # words
            | [0-9]++ (?:\.[0-9]++)? (?:[KMGT]i | [mkMGTsh%]))    # or an amount with a unit, which is text too
          | (0 | [1-9][0-9]{0,14})
          | ("[ !\#-\[\]-~]*+" | '[ -&(-~]*+')                    # in quotes, with no escape
          | (\[\] | \{\})
        )? \ *+ (?:(?<=\ )\#[ -~]*+)?
    )$""",
    re.VERBOSE | re.MULTILINE | re.ASCII,
)
_AGREED = {"true": True, "false": False, "null": None}


def plain_mapping(text: str) -> dict[str, Any] | None:
    """The one document in `text`, or None if it is not of that sort."""
    text = text.removeprefix("---\n")
    if len(text) > _LONGEST or len(lines := _LINE.findall(text)) != text.count("\n") + 1:
        return None
    root: dict[str, Any] = {}
    around: list[tuple[int, Any]] = []
    holder: Any = root
    column, open_key = 0, None
    for spaces, dash, key, word, number, quoted, empty in lines:
        if word:
            if word in KUBECTL_WORDS and word not in _AGREED:
                return None
            value: Any = _AGREED.get(word, word)
        elif number or quoted or empty:
            value = int(number) if number else quoted[1:-1] if quoted else [] if empty == "[]" else {}
        elif key or dash:
            value = None
        else:
            continue
        indent = len(spaces)
        if open_key and (indent > column or (dash and indent == column)):
            around.append((column, holder))
            column, holder[open_key] = indent, [] if dash else {}
            holder = holder[open_key]
        while around and (indent < column or (indent == column and not dash and type(holder) is list)):
            column, holder = around.pop()
        if indent != column or bool(dash) != (type(holder) is list) or len(around) > _DEEPEST:
            return None
        has_value = word or number or quoted or empty
        if dash and key:
            around.append((column, holder))
            holder.append(holder := {})
            column += 2
        elif dash and has_value:
            holder.append(value)
            open_key = None
            continue
        if not key or key in holder or key in KUBECTL_WORDS:
            return None
        holder[key], open_key = value, None if has_value else key
    return root or None
