"""The record of every field that each kind has had, by which a rename that nobody declared is noticed."""

import json

from admission.stores._rows import Sql, damaged
from api_types import Resource
from api_types._internal import field_paths, kind_info, parse, render
from fault._wording import some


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
        """The recorded fields that the class does not have, under their current names."""
        info = kind_info(kind)
        name, paths = self._recorded.get(info.name, ("", []))
        if (version := info.versions.get(name)) and version.is_computed:
            return []
        own = set(field_paths(kind))
        current = (
            version.current(parse(each)) if version else parse(each) for each in paths if version or each not in own
        )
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

    def warning(self, kind: type[Resource]) -> str | None:
        if not (lacking := self.lacking(kind)):
            return None
        outermost = [path for path in lacking if kind_info(kind).has(parse(path)[:-1])] or lacking
        return (
            f"stored {kind.kind} objects may hold {some(outermost, 10)}, which the class lacks. They are kept. "
            f'If that is a rename, give the kind a new api_version and declare Version("{kind.api_version}", '
            f'renamed={{"{outermost[0]}": ...}}); if it is a removal, run admission migrate --drop-unknown'
        )
