"""Building a kustomization, and tracing each object of the result to the file that it came from."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from admission._yaml import Document, Locator, Lost, Position, documents, documents_in
from admission.files import NOT_CHECKED
from admission.kubernetes._kustomization import BUILD_FAILED, Kustomization, real, shown
from admission.kubernetes._sources import Source
from api_types._internal import Path as Field, at
from fault import Invalid

_SECONDS = 60
_ORIGIN = "config.kubernetes.io/origin"
_TO_START = ("PATH", "HOME", "SYSTEMROOT")
_QUOTED_CONTENT = re.compile(r"[`{\[].*[`}\]]|[`{\[].*", re.DOTALL)

Read = Callable[[str], Sequence[Source]]


def build(kustomizations: Sequence[Kustomization], read: Read) -> list[Document | Lost]:
    """Build the first, which includes the others. Raises Invalid, or OSError if there is no program for it."""
    top = kustomizations[0]
    with tempfile.TemporaryDirectory() as name:
        # Only a kustomization can ask for origins, so one of ours includes the user's.
        scratch = real(name)
        ours = {"resources": [os.path.relpath(top.folder, scratch)], "buildMetadata": ["originAnnotations"]}
        (scratch / "kustomization.yaml").write_text(json.dumps(ours, ensure_ascii=False), "utf-8", "replace")
        if _run(scratch, scratch) and (complaint := _run(top.folder, scratch)):  # which then speaks of theirs alone
            raise Invalid(complaint, code=BUILD_FAILED)
        built = [*documents(str(scratch / "built"))] if (scratch / "built").stat().st_size else []
    listed = {path for each in kustomizations for path in (each.file, *each.resources)}
    patches = [path for each in kustomizations for path in each.inputs]

    def traced(document: Document | Lost) -> Document | Lost:
        if isinstance(document, Lost):
            return document._replace(position=Position(shown(top.file), 1, 1))
        document = document.as_kubectl()
        origin = _take_origin(document.value, scratch)
        files = [origin if origin in listed else top.file, *patches]
        locator = _Traced(document, [*map(shown, files)], read)
        return document._replace(locator=locator, ambiguities=[], has_whole_float=False)

    return [*map(traced, built)]


def _run(folder: Path, scratch: Path) -> str | None:
    """Returns its complaint. It gets none of our variables, no plugins or Helm, and a git that fetches nothing."""
    if not (program := shutil.which("kustomize") or shutil.which("kubectl")):
        raise OSError("--kustomize needs kustomize or kubectl on the PATH")
    command = [str(Path(program).absolute()), "build" if Path(program).stem == "kustomize" else "kustomize", folder]
    environment = {name: os.environ[name] for name in _TO_START if name in os.environ} | {"GIT_ALLOW_PROTOCOL": "none"}
    with (scratch / "built").open("wb") as output:
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                env=environment,
                timeout=_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Invalid(f"kustomize took more than {_SECONDS} seconds", code=NOT_CHECKED) from None
    if not done.returncode:
        return None
    said = re.sub(r"(?im)^# warning.*|^error: ", "", done.stderr.decode(errors="replace"))
    said = _QUOTED_CONTENT.sub("...", said).replace(f"{Path.cwd()}{os.sep}", "")  # the content may be a Secret's
    return f"kustomize says: {' '.join(said.split())[:1000] or f'exit status {done.returncode}'}"


def _take_origin(value: Any, scratch: Path) -> Path | None:
    """No rule must see the annotation, which the real build lacks."""
    annotations = at(value, ("metadata", "annotations"))
    if not (isinstance(annotations, dict) and isinstance(text := annotations.pop(_ORIGIN, None), str)):
        return None
    if not annotations:
        del value["metadata"]["annotations"]
    origin = next((each.value for each in documents_in(text) if isinstance(each, Document)), None)
    path = at(origin, ("path",)) or at(origin, ("configuredIn",))
    return real(scratch / path) if isinstance(path, str) and "\0" not in path else None


class _Traced(Locator):
    """Finds a field of a built object in the first of `files`, which is its source, or in a patch that set it."""

    __slots__ = ("_files", "_read", "_value")

    def __init__(self, built: Document, files: Sequence[str], read: Read) -> None:
        super().__init__(built.locator.chunk._replace(file=files[0], first_line=0))
        self._value, self._files, self._read = built.value, files, read

    def find(self, document: int, path: Field, at_key: bool = False) -> Position:
        own, *patches = map(self._namesake, self._files)
        if path and (value := at(self._value, path)) is not None:
            setters = (each for each in (own, *patches) if each and at(each.value, path) == value)
            own = next(setters, own)
        return (own and own.position(path, at_key)) or Position(self._files[0], 1, 1)

    def _namesake(self, file: str) -> Source | None:
        """The build may have put a prefix and a suffix on its name."""
        built = Source(self._value)
        alike = [each for each in self._read(file) if each.kind == built.kind and each.name in built.name]
        return max(alike, key=lambda each: (len(each.name), each.namespace == built.namespace), default=None)
