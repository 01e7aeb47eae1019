"""From paths to the files under them."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeAlias

from admission._yaml._text import STDIN

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SUFFIXES = (".yaml", ".yml", ".json")


def as_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def files_in(
    paths: Sequence[str], exclude: Sequence[str] = (), known_as: Sequence[str] = (), names: Sequence[str] = ()
) -> list[str]:
    """Each file once, however many links lead to it. Raises OSError for a path that is not there.

    `known_as` has for each path another, which the globs in `exclude` see in its place. A file with one of the
    `names` needs no suffix.
    """
    seen: set[tuple[int, int]] = set()

    def walk(path: str, root: str, below: Path) -> Iterator[str]:
        if any(_matches(glob, root, below) for glob in exclude):
            return
        status = os.stat(path)  # noqa: PTH116 - pathlib takes "" for the working directory, and "./-" for "-"
        if (identity := (status.st_dev, status.st_ino)) in seen:
            return
        seen.add(identity)
        if not stat.S_ISDIR(status.st_mode):
            yield path
            return
        for entry in sorted(Path(path).iterdir()):
            if not entry.name.startswith(".") and (
                entry.is_dir() or entry.suffix.lower() in _SUFFIXES or entry.name in names
            ):
                yield from walk(str(entry), root, below / entry.name)

    roots = dict(zip(paths, known_as or paths, strict=True))
    return [file for path, root in roots.items() for file in ([STDIN] if path == STDIN else walk(path, root, Path()))]


def _matches(glob: str, root: str, below: Path) -> bool:
    """A glob with no slash inside is for a name. Another is for a path, from the working directory or from `root`."""
    if "/" not in (name := glob.rstrip("/")):
        return bool(own := (root / below).name) and fnmatchcase(own, name)
    globs = {os.path.relpath(each or ".") for each in (glob, glob.replace("**/", ""))}
    paths = {os.path.relpath(root / below), str(below)} - {"."}
    return any(fnmatchcase(path, each) for path in paths for each in globs)
