"""An earlier version of a kind, and how its documents convert."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from api_types._codec import Mismatch, Problem, crashed, encode
from api_types._json import EACH, EMPTY, FrozenDict, Path, blamed, parse, render
from api_types._model._left_out import ShapesAt, restore
from api_types._model._metadata import SERVER_SET
from api_types._shape import Shape, at, child, find, parts, shapes_at
from fault import Internal, Invalid
from fault._wording import MOST_HINTS, closest, hint

Conversion: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]
_Moves: TypeAlias = list[tuple[Path, Path]]

_KUBERNETES_VERSION = re.compile(r"v([0-9]+)(?:(alpha|beta)([0-9]+))?")


def _freeze(renamed: Mapping[str, str]) -> Mapping[str, str]:
    return FrozenDict(renamed)


@attrs.frozen
class Version:
    """Another `apiVersion` of a kind, which converts directly to and from the class.

    `renamed` maps its paths to the current ones, and gives both directions. `up` takes a document of this version and
    returns a current one, and `down` does the reverse; both see the old spelling of whatever is `renamed`. A field
    that `up` leaves out keeps its value, if the class has it. A version with `up` and no `down` is read from stores and
    files, but is not served.
    """

    api_version: str
    renamed: Mapping[str, str] = attrs.field(default=EMPTY, kw_only=True, converter=_freeze)
    up: Conversion | None = attrs.field(default=None, kw_only=True)
    down: Conversion | None = attrs.field(default=None, kw_only=True)


class Converter:
    """A `Version` of one kind. Raises ValueError if it cannot work."""

    def __init__(self, version: Version, current: str, kind: str, shapes: ShapesAt) -> None:
        self.name, self._current, self._kind = version.api_version, current, kind
        self._version, self._shapes = version, shapes
        self.is_served = bool(version.down or not version.up)
        self.converts = bool(version.up or version.down or version.renamed)
        self.is_computed = bool(version.up)
        """Whether nothing can be told of its fields without a document."""
        self._moves = sorted(((parse(old), parse(new)) for old, new in version.renamed.items()), key=_depth)
        self._returns = sorted(((new, old) for old, new in self._moves), key=_depth)
        self.has_down = bool(version.down)
        self.may_hide = self.has_down or any(shapes(old) or old[:-1] != new[:-1] for old, new in self._moves)
        """Whether it may be unable to show a field, such as one that has taken over an old name."""
        where = f"the version {self.name} of {kind}"
        if not all(each is None or callable(each) for each in (version.up, version.down)):
            raise ValueError(f"{where} needs functions as its up and down")
        if self.name == current or self.name.rpartition("/")[0] != current.rpartition("/")[0]:
            raise ValueError(f"{where} must be another version of the same group as {current}")
        if len({new for _, new in self._moves}) < len(self._moves):
            raise ValueError(f"{where} renames two fields to one")
        for old, new in self._moves:
            if not shapes(new):
                raise ValueError(f"{where} renames to {render(new)}, which {kind} lacks; write old: current")
            inside = all(len(path) > 1 and path[0] in ("spec", "status") and path[-1] != EACH for path in (old, new))
            if not inside or old.count(EACH) != new.count(EACH):
                raise ValueError(f"{where} cannot rename {render(old)} to {render(new)}; use up and down")

    def up(self, document: dict[str, Any], stored: bool = False) -> dict[str, Any]:
        """Raises Mismatch for a field in the current spelling, and Internal if the conversion fails."""
        original: dict[str, Any] = {"spec": {}} | _without_null_spec(document)
        document = self._convert(self._version.up, original, "from")
        if self.is_computed:
            restore(encode(original), document, lambda path: self._shapes(self.current(path)))
        taken = _take(document, self._moves, self._is_spent)
        if (strays := [*_occupied(document, self._moves), *_put(document, taken)]) and not stored:
            problems = ((path, render(self.spelled(path))) for path in strays)
            raise Mismatch(*(Problem(at, "unknown-field", f"is called {old} in {self.name}") for at, old in problems))
        return document | {"apiVersion": self._current}

    def down(self, document: dict[str, Any]) -> dict[str, Any]:
        taken = _take(document := encode(document), self._returns, lambda path, was_emptied: was_emptied)
        for path in _occupied(document, self._returns):  # it would pass for the field that had its name
            if isinstance(holder := at(document, path[:-1]), dict):
                del holder[path[-1]]
        _put(document, taken)
        return self._convert(self._version.down, document, "to") | {"apiVersion": self.name}

    def spelled_problems(self, problems: Sequence[Problem], shape: Shape) -> Iterator[Problem]:
        """Those of a converted document of `shape`, with their paths and their guesses as this version has them."""
        for count, problem in enumerate(problems):
            path = self.spelled(problem.path)
            if problem.code == "unknown-field" and self._moves:
                known = self._keys_beside(problem.path, shape) if count < MOST_HINTS else []
                key = str(path[-1])
                problem = problem._replace(message=f"unknown field{hint(key, known)}", meant=closest(key, known))
            yield problem._replace(path=path)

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
        """The reverse of `spelled`."""
        return _renamed(path, self._moves)

    def _keys_beside(self, current: Path, shape: Shape) -> list[str]:
        """The keys that this version has in the mapping that holds a field."""
        holders = shapes_at(shape, current[:-1], "") if self._shapes(current[:-1]) else ()
        inside = (self.spelled((*current[:-1], key)) for each in holders for key in parts(each))
        holder = self.spelled(current)[:-1]
        longer = (path for path in (*inside, *(old for old, _ in self._moves)) if len(path) > len(holder))
        return [*dict.fromkeys(str(path[len(holder)]) for path in longer if _leads_to(path[: len(holder)], holder))]

    def _is_spent(self, path: Path, was_emptied: bool) -> bool:
        """Whether an empty mapping that held renamed fields means nothing in the current version."""
        return not self._shapes(path) or self.spelled(path) != path

    def _convert(self, function: Conversion | None, document: dict[str, Any], direction: str) -> dict[str, Any]:
        """The result is fresh, and no two of its parts are the same object, as those of a YAML alias are."""
        if function is None:
            return dict(encode(document))
        what = f"the conversion {direction} {self.name}"
        try:
            converted = encode(function(encode(document)))
        except Exception as error:
            if isinstance(error, Invalid) and direction == "from":  # only there is the document the caller's
                raise
            raise crashed(function, error).replace(message=f"{what} crashed", code="conversion-failed") from error
        if not isinstance(converted, dict) or _identity(converted) != _identity(document):
            raise Internal(f"{what} must return a document with the same name and namespace", code="conversion-failed")
        owned = {key: document["metadata"][key] for key in SERVER_SET if key in _metadata(document)}
        return {"kind": self._kind} | converted | ({"metadata": _metadata(converted) | owned} if owned else {})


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


def _leads_to(pattern: Path, path: Path) -> bool:
    return len(pattern) <= len(path) and all(step in (EACH, key) for step, key in zip(pattern, path, strict=False))


def _renamed(path: Path, moves: _Moves) -> Path:
    for source, target in moves:
        if _leads_to(source, path):
            places = (key for step, key in zip(source, path, strict=False) if step == EACH)
            return (*(next(places) if each == EACH else each for each in target), *path[len(source) :])
    return path


def _take(document: dict[str, Any], moves: _Moves, is_spent: Callable[[Path, bool], bool]) -> list[tuple[Path, Any]]:
    """Take out the fields, the deepest first, and the empty mappings that are spent. Each comes with its new path."""
    taken = []
    for source, _ in moves:
        for path, holder in find(document, source[:-1]):
            if was_emptied := isinstance(holder, dict) and source[-1] in holder:
                taken.append((_renamed((*path, source[-1]), moves), holder.pop(source[-1])))
            while len(path) > 1 and source[len(path) - 1] != EACH and at(document, path) == {}:
                if not is_spent(path, was_emptied):
                    break
                del at(document, path[:-1])[path[-1]]
                path = path[:-1]
    return taken


def _occupied(document: dict[str, Any], moves: _Moves) -> list[Path]:
    return [path for _, target in moves for path, _ in find(document, target)]


def _put(document: dict[str, Any], fields: list[tuple[Path, Any]]) -> list[Path]:
    """The shallowest go in first. Returns the places where a value stands in the way."""
    obstacles: list[Path] = []
    for path, value in sorted(fields, key=lambda each: len(each[0])):
        holder: Any = document
        for key in path[:-1]:
            if isinstance(holder, dict) and holder.get(key) is None:
                holder[key] = {}
            holder = child(holder, key)
        if isinstance(holder, dict):
            holder[path[-1]] = value
        else:
            obstacles.append(path[:-1])
    return obstacles
