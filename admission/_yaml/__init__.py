"""From the text of YAML and JSON files to documents with positions. It knows no resource."""

from admission._yaml._builder import Flaw
from admission._yaml._documents import BLANK, Document, Lost, documents, documents_in
from admission._yaml._kubectl import LEADING_ZERO, SECRET_LEADING_ZERO, kubectl_scalar
from admission._yaml._positions import Locator, Position, position_in
from admission._yaml._text import STDIN, Unreadable, read_text
from admission._yaml._walk import Paths, as_list, files_in
from admission._yaml._writing import as_yaml
