"""What to read."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from admission._yaml import Document, Lost, documents, files_in
from admission.files._report import Finding
from api_types._internal import DEFAULT_NAMESPACE

NOTHING_CHECKED, NOT_CHECKED = "nothing-checked", "not-checked"


class Selection(NamedTuple):
    paths: Sequence[str]
    skip_unknown: bool = False
    exclude: Sequence[str] = ()
    known_as: Sequence[str] = ()
    """For a previous revision, the path that each has in the new one."""
    namespace: str = DEFAULT_NAMESPACE
    """That of a manifest which names none."""
    files: Sequence[str] | None = None
    """Which of the files under `paths` to read, if not all."""
    read: Callable[[str], Iterable[Document | Lost]] = documents
    is_part: bool = False
    """Whether its report will be combined with others, so that it may hold nothing to check."""

    def find_files(self) -> Sequence[str]:
        return files_in(self.paths, self.exclude, self.known_as) if self.files is None else self.files


def nothing_checked(selection: Selection, has_skipped: bool) -> Finding:
    code, message = "no-documents", "holds no document"
    if has_skipped:
        code = NOTHING_CHECKED
        message = "every document was skipped; load their kinds with --plugin, --crds or --builtin"
    elif selection.exclude and not selection.find_files() and files_in(selection.paths):
        code, message = NOTHING_CHECKED, "every file is excluded; narrow --exclude"
    return Finding(code=code, message=message, file=", ".join(selection.paths) or None)
