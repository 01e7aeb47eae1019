"""What decoding does about the fields that a class does not know."""

from collections.abc import Iterator, Sequence
from typing import Any

from api_types._codec import Problem, encode
from api_types._json import Path
from api_types._shape import at
from fault._wording import closest


def without_follow_ons(document: Any, own: list[Problem], decoded: Sequence[Problem]) -> Iterator[Problem]:
    """A misspelt `name` or `spec` is one mistake, so what then seems to be missing is not reported too."""
    misspelt = {(*problem.path[:-1], problem.meant) for problem in decoded}
    if isinstance(document, dict) and "spec" not in document:
        unknown = [str(each.path[0]) for each in decoded if each.code == "unknown-field" and len(each.path) == 1]
        misspelt |= {(closest(key, ["spec"]),) for key in unknown[:10]}
    yield from (problem for problem in own if problem.path not in misspelt)
    yield from (problem for problem in decoded if problem.code != "required" or problem.path[:1] not in misspelt)


def without_paths(document: Any, paths: list[Path]) -> tuple[Any, dict[Path, Any]]:
    """A copy without the fields at these paths, and their values."""
    document, removed = encode(document), {}
    for path in paths:
        if isinstance(holder := at(document, path[:-1]), dict) and path[-1] in holder:
            removed[path] = holder.pop(path[-1])
    return document, removed
