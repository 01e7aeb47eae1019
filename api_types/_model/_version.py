"""An earlier version of a kind, and how its documents convert."""

import copy
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import attrs

from api_types._codec import Mismatch, Problem, crashed
from api_types._json import EACH, EMPTY, FrozenDict, Path, blamed, parse, render
from api_types._model._metadata import SERVER_SET
from api_types._shape import at, child, find
from fault import Internal, Invalid

Conversion: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]
_Moves: TypeAlias = list[tuple[Path, Path]]

_KUBERNETES_VERSION = re.compile(r"v([0-9]+)(?:(alpha|beta)([0-9]+))?")


def _freeze(renamed: Mapping[str, str]) -> Mapping[str, str]:
    return FrozenDict(renamed)


@attrs.frozen
class Version:
    """Another `apiVersion` of a kind, which converts directly to and from the class.

    `renamed` maps its paths to the current ones, and gives both directions. `up` takes a document of this version and
    returns a current one, and `down` does the reverse; both see the old spelling of whatever is `renamed`. A version
    with `up` and no `down` is read from stores and files, but is not served.
    """

    api_version: str
    renamed: Mapping[str, str] = attrs.field(default=EMPTY, kw_only=True, converter=_freeze)
    up: Conversion | None = attrs.field(default=None, kw_only=True)
    down: Conversion | None = attrs.field(default=None, kw_only=True)


class Converter:
    """A `Version` of one kind. Raises ValueError if it cannot work. `has` says whether the class has a path."""

    def __init__(self, version: Version, current: str, kind: str, has: Callable[[Path], bool]) -> None:
        self.name, self._current, self._version, self._has = version.api_version, current, version, has
        self.is_served = bool(version.down or not version.up)
        self.converts = bool(version.up or version.down or version.renamed)
        self.is_computed = bool(version.up)
        """Whether nothing can be told of its fields without a document."""
        self._moves = sorted(((parse(old), parse(new)) for old, new in version.renamed.items()), key=_depth)
        self._returns = sorted(((new, old) for old, new in self._moves), key=_depth)
        where = f"the version {self.name} of {kind}"
        if self.name == current or self.name.rpartition("/")[0] != current.rpartition("/")[0]:
            raise ValueError(f"{where} must be another version of the same group as {current}")
        if len({new for _, new in self._moves}) < len(self._moves):
            raise ValueError(f"{where} renames two fields to one")
        for old, new in self._moves:
            if not has(new):
                raise ValueError(f"{where} renames to {render(new)}, which {kind} lacks; write old: current")
            inside = all(len(path) > 1 and path[0] in ("spec", "status") and path[-1] != EACH for path in (old, new))
            if not inside or old.count(EACH) != new.count(EACH):
                raise ValueError(f"{where} cannot rename {render(old)} to {render(new)}; use up and down")

    def up(self, document: dict[str, Any], stored: bool = False) -> dict[str, Any]:
        """Raises Mismatch for a field in the current spelling, and Internal if the conversion fails."""
        document = self._convert(self._version.up, {"spec": {}} | _without_null_spec(document), "from")
        if (strays := _move(document, self._moves, self._has)) and not stored:
            problems = ((path, render(self.spelled(path))) for path in strays)
            raise Mismatch(*(Problem(at, "unknown-field", f"is called {old} in {self.name}") for at, old in problems))
        return document | {"apiVersion": self._current}

    def down(self, document: dict[str, Any]) -> dict[str, Any]:
        _move(document := copy.deepcopy(document), self._returns, lambda path: False)
        return self._convert(self._version.down, document, "to") | {"apiVersion": self.name}

    def spelled(self, path: Path) -> Path:
        """A current path, as this version has it."""
        return _renamed(path, self._returns)

    def spelled_field(self, field: str) -> str:
        """The same for the field of a fault, which a rule may have set to any text."""
        path = blamed(field)
        return (
            render(self.spelled(path)) + field.removeprefix(render(path)) if field.startswith(render(path)) else field
        )

    def current(self, path: Path) -> Path:
        return _renamed(path, self._moves)

    def _convert(self, function: Conversion | None, document: dict[str, Any], direction: str) -> dict[str, Any]:
        converted, what = copy.deepcopy(document), f"the conversion {direction} {self.name}"
        try:
            converted = function(converted) if function else converted
        except Invalid:
            raise
        except Exception as error:
            raise crashed(function, error).replace(message=f"{what} crashed", code="conversion-failed") from error
        if not isinstance(converted, dict) or _identity(converted) != _identity(document):
            raise Internal(f"{what} must return a document with the same name and namespace", code="conversion-failed")
        owned = {key: document["metadata"][key] for key in SERVER_SET if key in _metadata(document)}
        return converted | ({"metadata": converted["metadata"] | owned} if owned else {})


def version_rank(api_version: str) -> tuple[int, str, int] | None:
    """A key by which v1alpha1 < v1beta1 < v1 < v2alpha1, or None for a version of another form."""
    match = _KUBERNETES_VERSION.fullmatch(api_version.rpartition("/")[2])
    return (int(match[1]), match[2] or "stable", int(match[3] or 0)) if match else None


def _depth(move: tuple[Path, Path]) -> int:
    return -len(move[0])


def _without_null_spec(document: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key != "spec" or value is not None}


def _metadata(document: dict[str, Any]) -> dict[str, Any]:
    return metadata if isinstance(metadata := document.get("metadata"), dict) else {}


def _identity(document: dict[str, Any]) -> tuple[object, object]:
    return _metadata(document).get("name"), _metadata(document).get("namespace")


def _renamed(path: Path, moves: _Moves) -> Path:
    for source, target in moves:
        steps = list(zip(source, path, strict=False))
        if len(steps) == len(source) and all(pattern in (EACH, key) for pattern, key in steps):
            places = (key for pattern, key in steps if pattern == EACH)
            return (*(next(places) if each == EACH else each for each in target), *path[len(source) :])
    return path


def _move(document: dict[str, Any], moves: _Moves, keeps: Callable[[Path], bool]) -> list[Path]:
    """Take out the deepest fields first, and put back the shallowest first. Returns the places that were in use."""
    taken = []
    for source, _ in moves:
        for path, holder in find(document, source[:-1]):
            if isinstance(holder, dict) and source[-1] in holder:
                taken.append((_renamed((*path, source[-1]), moves), holder.pop(source[-1])))
                while len(path) > 1 and source[len(path) - 1] != EACH and at(document, path) == {} and not keeps(path):
                    del at(document, path[:-1])[path[-1]]
                    path = path[:-1]
    strays = [path for _, target in moves for path, _ in find(document, target)]
    for path, value in sorted(taken, key=lambda each: len(each[0])):
        holder = document
        for key in path[:-1]:
            if isinstance(holder, dict) and holder.get(key) is None:
                holder[key] = {}
            holder = child(holder, key)
        if isinstance(holder, dict):
            holder[path[-1]] = value
        else:
            strays.append(path[:-1])
    return strays
