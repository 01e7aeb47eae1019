"""The documents that a cluster is made from, each with the place that it came from."""

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from admission._yaml import Document, Lost, documents, files_in, position_in, read_text
from api_types._internal import Path, Problem, at, render
from fault import Fault, Invalid
from fault._wording import printable

CRD = "CustomResourceDefinition"
POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
_GROUPS = {CRD: "apiextensions.k8s.io", **dict.fromkeys(POLICY_KINDS, "admissionregistration.k8s.io")}


class Source(NamedTuple):
    value: Any
    origin: Document | None = None
    prefix: Path = ()
    """Where it stands in `origin`, which may be a List."""

    @property
    def kind(self) -> Any:
        return at(self.value, ("kind",))

    @property
    def subject(self) -> str:
        name = at(self.value, ("metadata", "name"))
        return printable(f"{self.kind} {name}" if isinstance(name, str) else str(self.kind))

    def is_a(self, *kinds: str) -> bool:
        """Of any version of Kubernetes' group for that kind."""
        return self.kind in kinds and str(self.value.get("apiVersion")).partition("/")[0] == _GROUPS[self.kind]

    def place(self, path: Path = (), at_key: bool = False) -> str:
        origin = self.origin
        position = origin and origin.locator.find(origin.number, self.prefix + path, at_key)
        return printable(f"{position}: {self.subject}") if position else self.subject

    def refusal(self, problems: Iterable[Problem]) -> Fault:
        return Fault.combine(
            Invalid(message, code=code, field=render(path) or None, resource=self.place(path, code == "unknown-field"))
            for path, code, message, *_ in problems
        )


class Sources(list[Source]):
    """If they are `lazy`, the schemas of a CRD are checked only when an object needs them."""

    def __init__(self, sources: Iterable[Source], lazy: bool = False) -> None:
        super().__init__(sources)
        self.lazy = lazy


def given(values: Iterable[Any]) -> list[Source]:
    return [source for value in values for source in _with_items(Source(value))]


def _with_items(source: Source) -> Sequence[Source]:
    items = at(source.value, ("items",))
    if not (isinstance(source.kind, str) and source.kind.endswith("List") and isinstance(items, list)):
        return [source]
    implied = {"apiVersion": source.value.get("apiVersion"), "kind": source.kind.removesuffix("List")}
    listed = ((index, each) for index, each in enumerate(items) if isinstance(each, dict))
    return [Source(implied | each, source.origin, ("items", index)) for index, each in listed]


def read_sources(crds: Sequence[str], policies: Sequence[str], exclude: Sequence[str]) -> list[Source]:
    """The CRDs in some paths, and in others the policies and all that they read. Raises OSError and Invalid."""
    files, text_of = files_in(policies, exclude), functools.cache(read_text)  # a pipe can be read only once
    found = [*_read(files_in(crds, exclude), [CRD], text_of), *_read(files, POLICY_KINDS, text_of)]
    if any(each.is_a(*POLICY_KINDS) for each in found):
        params = (at(each.value, ("spec", "paramKind", "kind")) for each in found)
        read_by_them = {"Namespace", *(each for each in params if isinstance(each, str))} - _GROUPS.keys()
        found += _read(files, read_by_them, text_of)
    return found


def _read(files: Iterable[str], kinds: Collection[str], text_of: Callable[[str], str]) -> Iterator[Source]:
    """Only the text that may be of one of these kinds is parsed, so a repository's other files cost little."""
    names = "|".join(map(re.escape, kinds))
    declares = re.compile(rf"""(?m)(?:^|[{{,])["']?kind["']?\s*:\s*["']?(?:{names})(?:List)?\b""")

    def may_be_one(text: str) -> bool:
        return any(each in text for each in (*kinds, "\\x", "\\u", "\\U"))

    for document in (each for file in files for each in documents(file, may_be_one, text_of)):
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
