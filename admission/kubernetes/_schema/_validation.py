"""One walk over a pruned value and its old one, for keywords, list types, embedded resources and rules."""

import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from admission._cel import CannotEvaluate, complaints
from admission.kubernetes._schema._correlation import ABSENT as ABSENT, is_unchanged, old_items, typed
from admission.kubernetes._schema._metadata import metadata_problems, read_metadata
from admission.kubernetes._schema._node import Node
from api_types._internal import Path, Problem, render
from fault._wording import MOST_FAULTS, some

_MOST_SECONDS = 30

_Pair: TypeAlias = tuple[Node, Any, Any] | None
"""The nearest value, at or above some place, whose old value is known. If it is unchanged, errors are forgiven."""


class Validation:
    """What is wrong with `value`.

    The server runs no rule at all once a value has the wrong type or size. Here, only the rules that could read that
    value wait. So the verdict is the same, and more errors come at once.
    """

    def __init__(self, node: Node, value: Any, old: Any = ABSENT, *, ratchets: bool = True, within: Path = ()) -> None:
        """Outside `within`, only rules and list types are checked."""
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        """The rules that failed and were forgiven."""
        self.duplicates: list[Problem] = []
        """Apart, because an old value that has any duplicate forgives them all."""
        self._path: list[str | int] = []
        self._ratchets, self._within = ratchets, within
        self._blocking = self._visited = 0
        self._ruled: list[tuple[Node, Any, Any, _Pair, Path]] = []
        self._unchanged: dict[int, tuple[_Pair, bool]] = {}
        self._visit(node, value, old, None)

    def run_rules(self) -> None:
        """After a rule that passes a limit, none runs. Its error has the code `rule-too-costly`."""
        deadline = time.monotonic() + _MOST_SECONDS
        for node, value, old, pair, path in self._ruled:
            for rule in node.rules if len(self.errors) <= MOST_FAULTS else ():
                try:
                    if time.monotonic() > deadline:
                        raise CannotEvaluate(f"the rules of one object may take {_MOST_SECONDS} seconds in all")
                    problem = rule.check(value, None if old is ABSENT else old, path)
                except CannotEvaluate as limit:
                    self.errors.append(Problem(path, "rule-too-costly", f"could not check the rule {rule}: {limit}"))
                    return
                if problem:
                    is_forgiven = problem.code != "rule-error" and not rule.is_transition and self._forgives(pair)
                    (self.warnings if is_forgiven else self.errors).append(problem)

    def _visit(self, node: Node, value: Any, old: Any, pair: _Pair) -> None:
        if old is not ABSENT and self._ratchets and self._path:  # the root is never forgiven
            pair = node, value, old
        blocking, place = self._blocking, len(self._ruled)
        self._visited += 1
        for holds, code, message, blocks in node.keywords[type(value)]:
            if not holds(value):
                self._miss(pair, (), code, message, blocks)
                break
        if isinstance(value, dict):
            self._object(node, value, old if isinstance(old, dict) else None, pair)
        elif isinstance(value, list):
            self._list(node, value, old, pair)
        elif value is None:
            return
        for check in () if self._within else node.checks:
            for path, code, message, *_ in itertools.islice(check(value), MOST_FAULTS + 1 - len(self.errors)):
                self._miss(pair, path, code, message)
        if node.has_branches:
            self._branches(node, value, pair)
        if node.has_rules and self._blocking == blocking:
            self._ruled.insert(place, (node, value, old, pair, tuple(self._path)))

    def _object(self, node: Node, value: dict[str, Any], old: dict[str, Any] | None, pair: _Pair) -> None:
        for key in node.required:
            if key not in value:
                self._miss(pair, (key,), "required", "is required", blocks=True)
        if node.is_resource and not node.is_root and not self._within:
            for path, code, message, *_ in _resource_problems(value):
                self._miss(None, path, code, message, blocks=code == "required")
        if node.is_map and node.schema["additionalProperties"] is False and value:
            self._miss(pair, (), "wrong-length", "must be empty")
        properties, values, path_here = node.properties, node.values, self._path
        path_here.append("")
        for key, each in value.items():
            if member := properties.get(key, values):
                path_here[-1] = key
                self._visit(member, each, old.get(key, ABSENT) if old else ABSENT, pair)
        path_here.pop()

    def _list(self, node: Node, items: list[Any], old: Any, pair: _Pair) -> None:
        if node.list_type != "atomic" and len(items) > 1 and len(self.duplicates) <= MOST_FAULTS:
            self.duplicates += _duplicates(node, items, tuple(self._path))
        if item := node.items:
            self._path.append(0)
            for self._path[-1], (each, before) in enumerate(zip(items, old_items(node, items, old), strict=True)):
                self._visit(item, each, before, pair)
            self._path.pop()

    def _branches(self, node: Node, value: Any, pair: _Pair) -> None:
        for branch in node.branches("allOf"):
            self._visit(branch, value, ABSENT, pair)
        for keyword in ("anyOf", "oneOf", "not"):
            tries = [Validation(branch, value) for branch in node.branches(keyword)]
            fitting = sum(not each.errors for each in tries)
            if keyword == "not" and fitting:
                self._miss(pair, (), "not-an-option", 'fits what the schema rules out under "not"')
            elif keyword == "oneOf" and fitting > 1:
                self._miss(pair, (), "exactly-one", _too_many(node.branches(keyword), fitting))
            elif keyword != "not" and tries and not fitting:
                self._fits_none(tries, pair)

    def _fits_none(self, tries: Sequence["Validation"], pair: _Pair) -> None:
        """It has the errors of the alternative that it came closest to, as on the server."""
        nearest = max(tries, key=Validation._closeness)
        others = (each.errors[0] for each in tries if each is not nearest)
        wanted = [*dict.fromkeys(f"{render(each.path)} {each.message}".strip()[:200] for each in others)]
        for path, code, message, *_ in nearest.errors:
            self._miss(pair, path, code, f"{message} (or else: {some(wanted, 3)})" if wanted else message)

    def _closeness(self) -> int:
        return self._visited

    def _miss(self, pair: _Pair, below: Path, code: str, message: str, blocks: bool = False) -> None:
        if tuple(self._path[: len(self._within)]) == self._within and not self._forgives(pair):
            self._blocking += blocks
            if len(self.errors) <= MOST_FAULTS:
                self.errors.append(Problem((*self._path, *below), code, message))

    def _forgives(self, pair: _Pair) -> bool:
        if pair is None:
            return False
        if id(pair) not in self._unchanged:
            self._unchanged[id(pair)] = pair, is_unchanged(*pair)  # kept, so that no other takes its id
        return self._unchanged[id(pair)][1]


def _too_many(branches: Sequence[Node], fitting: int) -> str:
    if all(each.schema.keys() == {"required"} and len(each.required) == 1 for each in branches):
        return f"must have only one of {some([each.required[0] for each in branches], 10)}"
    return f"must fit exactly one of the alternatives in its schema, and fits {fitting}"


def _duplicates(node: Node, items: list[Any], path: Path) -> Iterator[Problem]:
    """Each value once, at its second place."""
    places: dict[object, list[int]] = {}
    for index, item in enumerate(items):
        if node.list_type == "set":
            places.setdefault(typed(item), []).append(index)
        elif isinstance(item, dict):
            places.setdefault(tuple(typed(item.get(key, ABSENT)) for key in node.list_keys), []).append(index)
    what = "is the same as" if node.list_type == "set" else f"has the same {' and '.join(node.list_keys)} as"
    for first, second, *_ in (each for each in places.values() if len(each) > 1):
        yield Problem((*path, second), "duplicate", f"{what} item {first}")


def _resource_problems(resource: dict[str, Any]) -> Iterator[Problem]:
    for key in (key for key in ("apiVersion", "kind") if not resource.get(key)):
        yield Problem((key,), "required", "is required in an embedded resource")
    if str(resource.get("apiVersion")).count("/") > 1:
        yield Problem(("apiVersion",), "wrong-format", "must be a version, or a group and a version")
    if (kind := resource.get("kind")) and complaints("dns1035Label", str(kind).lower()):
        yield Problem(("kind",), "wrong-format", "must be a letter, and then at most 62 letters, digits and '-'")
    for each in metadata_problems(read_metadata(resource.get("metadata"))[0], needs_dns_name=False):
        yield each.under("metadata")
