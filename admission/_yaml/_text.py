"""From a file to its text."""

import io
import json
import sys
from pathlib import Path

STDIN = "-"
MAX_FILE_BYTES = 256 << 20


class Unreadable(Exception):
    """Text that cannot become a document. Line and column count from 0."""

    def __init__(self, code: str, message: str, line: int = 0, column: int = 0, legible: str = "") -> None:
        self.code, self.message, self.line, self.column = code, message, line, column
        self.legible = legible
        """What can still be made out of a file that is not text."""


def file_too_large() -> Unreadable:
    return Unreadable(
        "payload-too-large", f"a file may be at most {MAX_FILE_BYTES >> 20} MiB, with any aliases expanded"
    )


def read_text(file: str) -> str:
    """Raises OSError, or Unreadable."""
    if file == STDIN:
        if sys.stdin is None:
            raise OSError("standard input is closed")
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    elif Path(file).stat().st_size > MAX_FILE_BYTES:
        raise file_too_large()
    else:
        with Path(file).open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)  # a pipe tells no size
    if len(data) > MAX_FILE_BYTES:
        raise file_too_large()
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line, column = end_of(error.object[: error.start].decode(error.encoding, "replace"))
        message = "this is not UTF-8 text; save the file as UTF-8"
        raise Unreadable("invalid-encoding", message, line, column, data.decode(error.encoding, "ignore")) from None


def end_of(text: str) -> tuple[int, int]:
    """The line and column just past `text`."""
    return text.count("\n"), len(text) - text.rfind("\n") - 1
