"""From paths to text."""

import io
import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

STDIN = "-"
MAX_FILE_BYTES = 256 << 20
_SUFFIXES = (".yaml", ".yml", ".json")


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


def as_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def files_in(paths: Paths) -> list[str]:
    """Each file once, however many links lead to it. Raises OSError for a path that is not there."""
    seen: set[tuple[int, int]] = set()
    given = dict.fromkeys(as_list(paths))
    return [file for path in given for file in ([STDIN] if path == STDIN else _walk(path, seen))]


def _walk(path: str, seen: set[tuple[int, int]]) -> Iterator[str]:
    status = os.stat(path)  # noqa: PTH116 - pathlib takes "" for the working directory, and "./-" for "-"
    if (identity := (status.st_dev, status.st_ino)) in seen:
        return
    seen.add(identity)
    if not stat.S_ISDIR(status.st_mode):
        yield path
        return
    for entry in sorted(Path(path).iterdir()):
        if not entry.name.startswith(".") and (entry.is_dir() or entry.suffix.lower() in _SUFFIXES):
            yield from _walk(str(entry), seen)


def read_text(file: str) -> str:
    """Raises OSError, or Unreadable."""
    if file == STDIN:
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
