"""A file that holds no resources, but one value of a declared type."""

from typing import Any

from admission._yaml import BLANK, Lost, documents
from api_types._internal import blamed, decode_as
from fault import Fault
from fault._wording import printable


def decode_file(file: str, annotation: Any) -> Any:
    """Raises OSError, or ValueError with the line of every mistake."""
    found = [each for each in documents(file) if not (isinstance(each, Lost) and each.code == BLANK)]
    for document in found:
        if isinstance(document, Lost):
            raise ValueError(printable(f"{document.position}: {document.message}"))
        if document.flaws:
            line = document.locator.chunk.first_line + document.flaws[0].line + 1
            raise ValueError(f"{file}:{line}: {document.flaws[0].message}")
    if len(found) != 1 or isinstance(only := found[0], Lost):
        raise ValueError(f"{file} must hold one document")
    try:
        return decode_as(annotation, only.value)
    except Fault as fault:
        leaves = fault.leaves()
    raise ValueError("; ".join(f"{only.locator.find(only.number, blamed(each.field))}: {each}" for each in leaves))
