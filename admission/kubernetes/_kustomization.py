"""What a kustomization lists, as far as that can be told without building it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from admission._yaml import Document, Lost, Position, documents, documents_in
from admission.files import NOT_CHECKED, Finding
from api_types._internal import Path as Field, at
from fault._wording import quote

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
BUILD_FAILED = "build-failed"

# Every key under which kustomize, or a plugin that is built into it, takes a path. It ignores their case.
_RESOURCES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_INPUTS = (
    *("path", "paths", "patches", "patchesstrategicmerge", "targetfilepath"),
    *("files", "env", "envs", "crds", "configurations"),
)
_URL = re.compile(r"https?:", re.IGNORECASE)
_REPOSITORY = re.compile(r"[^/]*:|github\.com/", re.IGNORECASE)
_REMOTE = "is remote, and nothing is fetched; commit a copy, or pipe your own build to admission validate -"


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


class Kustomization:
    """All its paths are real ones. Raises OSError."""

    def __init__(self, file: Path, content: Iterable[Document | Lost]) -> None:
        self.file, self.folder = file, file.parent
        self.is_component = self.lacks_a_file = False
        self.bases: list[Path] = []
        """The folders that it includes."""
        self.resources: list[Path] = []
        self.inputs: list[Path] = []
        """Its patches, and the other files that it reads but that hold no objects."""
        self.obstacles: list[Finding] = []
        """Why kustomize must not be run on it."""
        for document in self._legible(content):
            self.is_component |= at(document.value, ("kind",)) == "Component"
            for key, text, place in _entries(document):
                if key in _RESOURCES:
                    self._add_resource(text, place)
                elif key in _PLUGINS:
                    self._add_plugin(text, place)
                else:
                    self._add_input(key, text, place)

    def _legible(self, content: Iterable[Document | Lost], place: Position | None = None) -> Iterator[Document]:
        """Text that kustomize might read in another way could hide a URL."""
        for each in content:
            if isinstance(each, Lost):
                self._refuse(place or each.position, each.message, BUILD_FAILED)
            elif flaws := (each := each.as_kubectl()).flaws:
                self._refuse(place or each.locator.find(each.number, flaws[0].path), flaws[0].message, BUILD_FAILED)
            else:
                yield each

    def _add_resource(self, text: str, place: Position) -> None:
        if (path := self._find(text, place)) is None:
            return
        if path.is_file():
            self.resources.append(path)
        elif _file_in(path):
            self.bases.append(path)
        else:
            self._refuse(place, f"{quote(text)} has no kustomization.yaml", BUILD_FAILED)

    def _add_plugin(self, text: str, place: Position) -> None:
        if not _URL.match(text) and ("\n" in text or text.startswith("{")):
            content = self._legible(documents_in(text), place)
        elif (path := self._find(text, place)) is None:
            return
        elif path.is_file():
            self.inputs.append(path)
            content = self._legible(documents(shown(path)))
        else:
            self._refuse(place, f"{quote(text)} is a folder of plugins, which could fetch anything; list its files")
            return
        for key, listed, _ in (entry for document in content for entry in _entries(document)):
            self._add_input(key, listed, place)

    def _add_input(self, key: str, text: str, place: Position) -> None:
        """The text may also be an inline patch, or the path of a field."""
        for name in {text, text.partition("=")[2]} if key == "files" else {text}:
            if _URL.match(name):
                self._refuse(place, f"this {_REMOTE}")
            elif os.path.isfile(self.folder / name):  # noqa: PTH113 - pathlib raises for a name that is too long
                self.inputs.append(real(self.folder / name))

    def _find(self, text: str, place: Position) -> Path | None:
        if _REPOSITORY.match(text):
            self._refuse(place, f"this {_REMOTE}")  # a URL may hold a token
        elif not os.path.exists(path := os.path.normpath(self.folder / text)):  # noqa: PTH110
            self.lacks_a_file = True
            self._refuse(place, f"there is no file or folder {quote(text)}", BUILD_FAILED)
        else:
            return real(path)
        return None

    def _refuse(self, place: Position, message: str, code: str = NOT_CHECKED) -> None:
        self.obstacles.append(Finding(code=code, message=message, **place._asdict()))


def kustomization_in(folder: Path) -> Kustomization | None:
    if (file := _file_in(folder)) is None:
        return None
    content = [*documents(shown(file))]
    versions = (at(each.value, ("apiVersion",)) for each in content if isinstance(each, Document))
    is_an_object = any(each and not str(each).startswith("kustomize.config.k8s.io") for each in versions)  # as Flux's
    return None if is_an_object else Kustomization(file, content)


def _file_in(folder: Path) -> Path | None:
    return next((folder / name for name in NAMES if os.path.isfile(folder / name)), None)  # noqa: PTH113


def _entries(document: Document) -> Iterator[tuple[str, str, Position]]:
    """Each text that may be a path, with its key and its place."""
    for field, text in _texts(document.value, ()):
        keys = [each.casefold() for each in field if isinstance(each, str)]
        if keys and (keys[-1] in _INPUTS or (len(keys) == 1 and keys[0] in (*_RESOURCES, *_PLUGINS))):
            yield keys[-1], text, document.locator.find(document.number, field)


def _texts(value: Any, field: Field) -> Iterator[tuple[Field, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*field, key))
    elif isinstance(value, str):
        yield field, value
