"""The record of every field that each kind has had, by which a rename that nobody declared is noticed."""

import json

from admission.stores._rows import Sql, damaged
from api_types import Resource
from api_types._internal import Path, field_paths, kind_info, parse, render
from fault import Internal
from fault._wording import closest, some


class FieldRecord:
    def __init__(self, sql: Sql | None) -> None:
        """A store of format 1 has none."""
        rows = sql.query("SELECT kind, api_version, paths FROM admission_fields") if sql else ()
        try:
            self._recorded = {kind: (version, [*json.loads(paths)]) for kind, version, paths in rows}
        except (TypeError, ValueError):
            raise damaged("admission_fields cannot be read") from None

    def has(self, kind: type[Resource]) -> bool:
        """If not, the kind's rows are still as format 1 wrote them."""
        return kind_info(kind).name in self._recorded

    def lacking(self, kind: type[Resource]) -> list[str]:
        """The innermost of the recorded fields that the class does not have, under their current names."""
        info = kind_info(kind)
        name, paths = self._recorded.get(info.name, ("", []))
        if (version := info.versions.get(name)) and version.is_computed:
            return []
        own = () if version else set(field_paths(kind))
        others = [parse(each) for each in paths if each not in own]
        holders = {path[:depth] for path in others for depth in range(len(path))}  # a rename may have emptied one
        current = (version.current(path) if version else path for path in others if path not in holders)
        return [render(path) for path in current if not info.has(path)]

    def is_current(self, kind: type[Resource]) -> bool:
        version, paths = self._recorded.get(kind_info(kind).name, ("", []))
        return version == kind.api_version and set(paths) >= set(field_paths(kind))

    def update(self, sql: Sql, kind: type[Resource], forget: bool = False) -> None:
        paths = sorted({*field_paths(kind), *(() if forget else self.lacking(kind))})
        sql.query(
            "INSERT INTO admission_fields (kind, api_version, paths) VALUES (?, ?, ?)"
            " ON CONFLICT (kind) DO UPDATE SET api_version = excluded.api_version, paths = excluded.paths",
            (kind_info(kind).name, kind.api_version, json.dumps(paths)),
        )

    def require_right_renames(self, kind: type[Resource]) -> None:
        """A migration with a misspelt old path would store the default, and correcting the path would come too late."""
        name, paths = self._recorded.get(kind_info(kind).name, ("", []))
        for version in (each for each in kind.versions if each.api_version == name):
            lacking = [*map(parse, self.lacking(kind))]
            for old in (parse(each) for each in version.renamed if each not in paths):
                beside = [
                    path[len(old) - 1] for path in lacking if len(path) >= len(old) and path[: len(old) - 1] == old[:-1]
                ]
                if meant := closest(str(old[-1]), [*map(str, beside)]):
                    message = (
                        f"the version {name} of {kind.kind} renames {render(old)}, which the store has never held; "
                        f'did you mean "{render((*old[:-1], meant))}"?'
                    )
                    raise Internal(message, code="misspelt-rename")

    def why_refused(self, kind: type[Resource]) -> str | None:
        """A class that both lacks a field and has a new one would show the new default in place of a stored value."""
        if not (lacking := [*dict.fromkeys(_outermost(kind, parse(path)) for path in self.lacking(kind))]):
            return None
        name, paths = self._recorded[kind_info(kind).name]
        version = kind_info(kind).versions.get(name)
        current = [version.current(path) if version else path for path in map(parse, paths)]
        known = {render(path[:depth]) for path in current for depth in range(1, len(path) + 1)}
        if not (new := [path for path in field_paths(kind) if path not in known]):
            return None
        return (
            f"the class {kind.kind} lacks the stored {some(lacking, 10)} and has the new {some(new, 10)}; if that is a "
            f'rename, declare it in a new version of the kind, as Version("{name}", renamed={{"{lacking[0]}": '
            f'"{new[0]}"}}), and if not, run admission migrate'
        )


def _outermost(kind: type[Resource], path: Path) -> str:
    return render(next(path[:depth] for depth in range(1, len(path) + 1) if not kind_info(kind).has(path[:depth])))
