"""The steps around decoding a kind's document: what it leaves out, another version, and fields that the class lacks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from api_types._codec import Mismatch, Problem, encode
from api_types._json import Path
from api_types._model._metadata import DEFAULT_NAMESPACE
from api_types._model._version import Converter
from api_types._shape import Shape, at
from fault._wording import closest

_IGNORED = frozenset(("managedFields", "deletionGracePeriodSeconds"))


def completed(document: Any, kind: Any, implies_spec: bool) -> tuple[Any, list[Problem]]:
    if not isinstance(document, dict):
        return document, []
    if document.get("spec") is None and implies_spec:
        document = {**document, "spec": {}}
    if not isinstance(metadata := document.get("metadata"), dict):
        return document, []
    if not _IGNORED.isdisjoint(metadata):
        metadata = {key: value for key, value in metadata.items() if key not in _IGNORED}
        document = {**document, "metadata": metadata}
    problems = []
    if metadata.get("name") in (None, "") and not metadata.get("generateName"):
        problems.append(Problem(("metadata", "name"), "required", "is required"))
    if kind.namespaced and metadata.get("namespace") is None:
        document = {**document, "metadata": {**metadata, "namespace": DEFAULT_NAMESPACE}}
    elif not kind.namespaced and metadata.get("namespace") is not None:
        message = f"must be left out: {kind.kind} is not namespaced"
        problems.append(Problem(("metadata", "namespace"), "not-namespaced", message))
        document = {**document, "metadata": {**metadata, "namespace": None}}
    return document, problems


def without_follow_ons(document: Any, own: list[Problem], decoded: Sequence[Problem]) -> Iterator[Problem]:
    """A misspelt `name` or `spec` is one mistake, so what then seems to be missing is not reported too."""
    if isinstance(document, dict) and "spec" not in document:  # the decoder was given an empty one
        unknown = [each for each in decoded if each.code == "unknown-field" and len(each.path) == 1]
        specs = [each for each in unknown[:10] if closest(str(each.path[0]), ["spec"])]
        decoded = [each._replace(meant="spec") if each in specs else each for each in decoded]
    misspelt = {(*problem.path[:-1], problem.meant) for problem in decoded}
    yield from (problem for problem in own if problem.path not in misspelt)
    yield from (problem for problem in decoded if problem.code != "required" or problem.path[:1] not in misspelt)


def decode_converted(document: Any, version: Converter, decode: Callable[[Any], Any], shape: Shape) -> Any:
    """`decode` takes a current document, of `shape`. Raises Mismatch, with the paths as `version` spells them."""
    strays: Sequence[Problem] = ()
    try:
        converted = version.up(document)
    except Mismatch as found:
        strays, converted = found.problems, version.up(document, stored=True)
    try:
        obj = decode(converted)
    except Mismatch as found:
        raise Mismatch(*strays, *version.spelled_problems(found.problems, shape)) from None
    if strays:
        raise Mismatch(*strays)
    return obj


def decode_known(document: Any, decode: Callable[[Any], Any]) -> tuple[Any, dict[Path, Any]]:
    """The object without the fields that `decode` does not know, and their values."""
    unknown: dict[Path, Any] = {}
    while True:
        try:
            return decode(document), unknown
        except Mismatch as found:
            strangers = [each.path for each in found.problems if each.code == "unknown-field"]
            document, removed = _without_paths(document, strangers)
            if not removed:
                raise
            unknown |= removed


def _without_paths(document: Any, paths: list[Path]) -> tuple[Any, dict[Path, Any]]:
    """A copy without the fields at these paths, and their values."""
    document, removed = encode(document), {}
    for path in paths:
        if isinstance(holder := at(document, path[:-1]), dict) and path[-1] in holder:
            removed[path] = holder.pop(path[-1])
    return document, removed
