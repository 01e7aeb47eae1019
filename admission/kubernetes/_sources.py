"""The documents that a cluster is made from, each with the place that it came from."""

import functools
import os
import pathlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs

from admission._yaml import Document, Lost, Position, Unreadable, documents, position_in, read_text
from api_types._internal import DEFAULT_NAMESPACE, Path, Problem, at, render
from fault import Fault, Invalid
from fault._wording import printable

CRD = "CustomResourceDefinition"
POLICY_KINDS = POLICY, BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
POLICY_GROUP = "admissionregistration.k8s.io"
_GROUPS = {CRD: "apiextensions.k8s.io", **dict.fromkeys(POLICY_KINDS, POLICY_GROUP)}


class Source(NamedTuple):
    value: Any
    origin: Document | None = None
    prefix: Path = ()
    """Where it stands in `origin`, which may be a List."""
    is_incidental: bool = False
    """Whether it is only among the files to check, and nobody has given it as a definition."""

    @property
    def kind(self) -> Any:
        return at(self.value, ("kind",))

    @property
    def name(self) -> str:
        return str(at(self.value, ("metadata", "name")) or "")

    @property
    def namespace(self) -> str:
        return str(at(self.value, ("metadata", "namespace")) or "")

    def key(self, default_namespace: str = DEFAULT_NAMESPACE) -> tuple[str, ...]:
        """Its group, kind, namespace and name."""
        group = str(self.value.get("apiVersion")).rpartition("/")[0]
        return group, self.kind, self.namespace or default_namespace, self.name

    @property
    def path(self) -> pathlib.Path:
        """The real one of its file."""
        return pathlib.Path(os.path.realpath(self.origin.locator.chunk.file if self.origin else ""))

    @property
    def subject(self) -> str:
        name = at(self.value, ("metadata", "name"))
        return printable(f"{self.kind} {name}" if isinstance(name, str) else str(self.kind))

    def is_a(self, *kinds: str) -> bool:
        """Of any version of Kubernetes' group for that kind."""
        return self.kind in kinds and str(self.value.get("apiVersion")).partition("/")[0] == _GROUPS[self.kind]

    def position(self, path: Path = (), at_key: bool = False) -> Position | None:
        return self.origin and self.origin.locator.find(self.origin.number, self.prefix + path, at_key)

    def place(self, path: Path = (), at_key: bool = False) -> str:
        position = self.position(path, at_key)
        return printable(f"{position}: {self.subject}") if position else self.subject

    def refusal(self, problems: Iterable[Problem]) -> Fault:
        return Fault.combine(
            each.as_fault().replace(resource=self.place(each.path, each.code == "unknown-field")) for each in problems
        )


@attrs.frozen
class Sources:
    found: Sequence[Source]
    lazy: bool = False
    """Whether the schemas of a CRD are checked only when an object needs them."""
    namespace: str = DEFAULT_NAMESPACE
    """That of a param which names none."""
    is_complete: bool = False
    """Whether they are all that is known, so that a policy which needs another Namespace reaches no verdict."""
    compiled: dict[int, Any] = attrs.field(factory=dict)
    """The CRDs by the ids of their documents, which the clusters of one command share."""

    def __iter__(self) -> Iterator[Source]:
        return iter(self.found)


def sources_of(values: Iterable[Any]) -> list[Source]:
    return [source for value in values for source in _with_items(Source(value))]


def _with_items(source: Source) -> Sequence[Source]:
    items = at(source.value, ("items",))
    if not (isinstance(source.kind, str) and source.kind.endswith("List") and isinstance(items, list)):
        return [source]
    implied = {"apiVersion": source.value.get("apiVersion"), "kind": source.kind.removesuffix("List")}
    listed = ((index, each) for index, each in enumerate(items) if isinstance(each, dict))
    return [Source(implied | each, source.origin, ("items", index)) for index, each in listed]


def sources_in(content: Iterable[Document | Lost]) -> Iterator[Source]:
    """The objects among some documents, whatever is wrong with them."""
    for document in (each.as_kubectl() for each in content if isinstance(each, Document)):
        yield from (each for each in _with_items(Source(document.value, document)) if isinstance(each.kind, str))


class Texts:
    """Reads each file once, as a pipe can be read no more often."""

    def __init__(self) -> None:
        self._texts: dict[str, str | Unreadable] = {}

    def _text(self, file: str) -> str | Unreadable:
        if file not in self._texts:
            try:
                self._texts[file] = read_text(file)
            except Unreadable as error:
                self._texts[file] = error
        return self._texts[file]

    def read(self, file: str) -> str:
        if isinstance(text := self._text(file), Unreadable):
            raise text
        return text

    def legible(self, file: str) -> str:
        return text if isinstance(text := self._text(file), str) else text.legible

    def may_mention(self, file: str, words: Collection[str]) -> bool:
        return _may_mention(words, self.legible(file))


def _may_mention(words: Collection[str], text: str) -> bool:
    return any(each in text for each in (*words, "\\x", "\\u", "\\U"))


def read_kinds(files: Iterable[str], kinds: Collection[str], texts: Texts) -> Iterator[Source]:
    """Only the text that may be of one of these kinds is parsed, so a repository's other files cost little."""
    names = "|".join(map(re.escape, kinds))
    declares = re.compile(rf"""(?m)(?:^|[{{,])["']?kind["']?\s*:\s*["']?(?:{names})(?:List)?\b""")
    may_be_one = functools.partial(_may_mention, kinds)
    for document in (each for file in files for each in documents(file, may_be_one, texts.read)):
        if isinstance(document, Lost):
            if declares.search(document.text) or (document.code != "empty-file" and not document.text):
                raise Invalid(document.message, code=document.code, resource=printable(str(document.position)))
            continue
        document = document.as_kubectl()
        for source in _with_items(Source(document.value, document)):
            if isinstance(source.kind, str) and source.kind in kinds:
                _refuse_flaws(source, document)
                yield source
        if document.flaws and declares.search(document.locator.chunk.text):  # a missing --- may hide one
            _refuse_flaws(Source(document.value), document, only="repeated-key")


def _refuse_flaws(source: Source, document: Document, only: str | None = None) -> None:
    for path, code, message, line, column in document.flaws:
        if path[: len(source.prefix)] == source.prefix and (only is None or (code == only and len(path) == 1)):
            resource = printable(f"{position_in(document.locator.chunk, line, column)}: {source.subject}")
            raise Invalid(message, code=code, field=render(path[len(source.prefix) :]), resource=resource)
