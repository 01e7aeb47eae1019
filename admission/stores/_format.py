"""The tables, their format version, and the record of which declarations the indexes follow."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import attrs

from admission.stores._rows import ForeignReferences, Sql, damaged, kind_name
from api_types import Resource
from api_types._internal import encode
from fault import Internal

# Entry N takes a database from format N to N + 1. One that has been released never changes.
MIGRATIONS: list[list[str]] = [
    [
        "CREATE TABLE admission_meta (format INTEGER NOT NULL, declarations TEXT NOT NULL)",
        "CREATE TABLE admission_objects (\n"
        "    kind TEXT NOT NULL, namespace {bytes} NOT NULL, name {bytes} NOT NULL,\n"
        "    document TEXT NOT NULL, terms {bytes} NOT NULL,\n"
        "    PRIMARY KEY (kind, namespace, name)\n)",
        "CREATE TABLE admission_terms (\n"
        "    kind TEXT NOT NULL, term {bytes} NOT NULL, namespace {bytes} NOT NULL, name {bytes} NOT NULL,\n"
        "    PRIMARY KEY (kind, term, namespace, name)\n){index_only}",
        "CREATE TABLE admission_counts (\n"
        "    kind TEXT NOT NULL, namespace {bytes} NOT NULL, objects BIGINT NOT NULL,\n"
        "    PRIMARY KEY (kind, namespace)\n){index_only}",
        "INSERT INTO admission_meta (format, declarations) VALUES (0, '{{}}')",
    ],
]

READ_META = "SELECT format, declarations FROM admission_meta"
"""Every later format keeps these two columns, so that an earlier release can tell what it has found."""


class Dialect(NamedTuple):
    bytes: str
    index_only: str
    find_meta: str


SQLITE = Dialect("BLOB", " WITHOUT ROWID", "SELECT 1 FROM sqlite_master WHERE name = 'admission_meta'")
POSTGRES = Dialect("BYTEA", "", "SELECT 1 FROM pg_class WHERE relname = 'admission_meta' AND pg_table_is_visible(oid)")


def upgrade(dialect: Dialect, start: int) -> list[str]:
    """The statements that take a database from format `start`, which is 0 if it is empty, to the current one."""
    steps = [statement.format_map(dialect._asdict()) for migration in MIGRATIONS[start:] for statement in migration]
    return [*steps, f"UPDATE admission_meta SET format = {len(MIGRATIONS)}"] if steps else []


def read_meta(sql: Sql, dialect: Dialect) -> tuple[int, str]:
    """The format, and the declarations as JSON. Raises Internal for a format from a newer release."""
    if not sql.query(dialect.find_meta):
        return 0, "{}"
    version, declared = meta_row(sql)
    if version > len(MIGRATIONS):
        message = f"the store has format {version}, but this release knows only up to {len(MIGRATIONS)}"
        raise Internal(f"{message}; upgrade admission", code="newer-format")
    try:
        sound = all(
            {"to", "path"} <= each.keys() for kind in json.loads(declared).values() for each in kind["references"]
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        sound = False
    if not sound:
        raise damaged("the declarations in admission_meta cannot be read")
    return version, declared


def meta_row(sql: Sql) -> tuple[int, str]:
    match sql.query(READ_META):
        case [(int(version), str(declared))] if version >= 0:
            return version, declared
    raise damaged("admission_meta does not hold one row with a format")


def declarations(kinds: Iterable[type[Resource]]) -> dict[str, Any]:
    return {
        kind_name(kind): {
            "references": sorted((_declaration(kind, each) for each in kind.references), key=json.dumps),
            "indexes": sorted(kind.indexes),
        }
        for kind in kinds
    }


def _declaration(kind: type[Resource], reference: Any) -> dict[str, Any]:
    """Without the options at their defaults, so that a release which adds one changes no declaration."""
    options = {field.name: field for field in attrs.fields(type(reference)) if field.init}
    given = {
        name: getattr(reference, name) for name, field in options.items() if getattr(reference, name) != field.default
    }
    target = f"{kind.gvk.group}/{reference.to}" if isinstance(reference.to, str) else kind_name(reference.to)
    declared: dict[str, Any] = encode(given | {"to": target})
    return declared


def foreign_references(recorded: Mapping[str, Any], own: Mapping[str, Any]) -> ForeignReferences:
    return {
        name: [each for each in recorded[name]["references"] if each["to"] in own and each.get("protects", True)]
        for name in sorted(recorded.keys() - own.keys())
    }


def outdates(now: Mapping[str, Any], then: Mapping[str, Any], own: Mapping[str, Any]) -> bool:
    """Whether a process with the declarations `own`, which opened the store when it had `then`, must stop writing."""
    changed = (name for name in now if now[name] != then.get(name))
    return any(name in own or now[name]["references"] for name in changed)
