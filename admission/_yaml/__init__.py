"""From the text of YAML and JSON files to documents with positions. It knows no resource."""

from admission._yaml._builder import Flaw
from admission._yaml._documents import Document, Lost, documents
from admission._yaml._positions import Locator, Position, position_in
from admission._yaml._text import STDIN, Paths, Unreadable, as_list, files_in, read_text

__all__ = [
    "STDIN",
    "Document",
    "Flaw",
    "Locator",
    "Lost",
    "Paths",
    "Position",
    "Unreadable",
    "as_list",
    "documents",
    "files_in",
    "position_in",
    "read_text",
]
