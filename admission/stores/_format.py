"""The tables, and their format version."""

import itertools
import json
from collections.abc import Sequence
from typing import NamedTuple

from admission.stores._rows import Sql, damaged
from fault import Internal

# Entry N takes a database from format N to N + 1. One that has been released never changes.
# What needs the classes is done as each kind is next opened: see `INDEX_FORMAT` and `Records.update`.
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
    [
        # Without a version here, an object has it in its document.
        "ALTER TABLE admission_objects ADD COLUMN version BIGINT",
        "ALTER TABLE admission_objects ADD COLUMN amounts TEXT",
        "CREATE TABLE admission_totals (\n"
        "    kind TEXT NOT NULL, namespace {bytes} NOT NULL, amounts TEXT NOT NULL,\n"
        "    PRIMARY KEY (kind, namespace)\n){index_only}",
        "CREATE TABLE admission_fields (\n"
        "    kind TEXT NOT NULL PRIMARY KEY, api_version TEXT NOT NULL, paths TEXT NOT NULL\n)",
        "CREATE TABLE admission_log (\n"
        "    version {row_number} NOT NULL PRIMARY KEY, kind TEXT NOT NULL, type TEXT NOT NULL,\n"
        "    document TEXT NOT NULL, previous TEXT\n)",
    ],
    [
        "{key_meta}",
        # The `document` of an entry has no secrets. Until they are replaced, `whole` has it with them.
        "ALTER TABLE admission_log ADD COLUMN whole TEXT",
        "ALTER TABLE admission_log ADD COLUMN holder {bytes}",
        "CREATE INDEX admission_log_secrets ON admission_log (holder) WHERE whole IS NOT NULL",
        # The size of an entry and of all before it, so that a stretch of the log is measured by its ends.
        "ALTER TABLE admission_log ADD COLUMN bytes_so_far BIGINT NOT NULL DEFAULT 0",
        "INSERT INTO admission_log (version, kind, type, document, bytes_so_far)\n"
        "    SELECT version, '', '', '',\n"
        "    SUM(LENGTH(document) + COALESCE(LENGTH(previous), 0)) OVER (ORDER BY version)\n"
        "    FROM admission_log WHERE 1 = 1 ON CONFLICT (version) DO UPDATE SET bytes_so_far = excluded.bytes_so_far",
        "ALTER TABLE admission_log ADD COLUMN ordinal BIGINT",
        "CREATE TABLE admission_rules (kind TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (kind, name)){index_only}",
    ],
]

READ_META = "SELECT format, declarations FROM admission_meta"
"""Every later format keeps these two columns, so that an earlier release can tell what it has found."""


class Dialect(NamedTuple):
    bytes: str
    index_only: str
    row_number: str
    greatest: str
    find_meta: str
    key_meta: Sequence[str]
    """Gives admission_meta a primary key, without which PostgreSQL cannot replicate it."""
    before_logging: str | None = None
    """Takes the lock, until the commit, that keeps the log in the order of the commits."""
    notify: str | None = None
    """Tells other processes at the commit that a kind has changed in a namespace. Its parameter names both."""


SQLITE = Dialect(
    "BLOB",
    " WITHOUT ROWID",
    "INTEGER",
    "MAX",
    "SELECT 1 FROM sqlite_master WHERE name = 'admission_meta'",
    [
        "ALTER TABLE admission_meta RENAME TO admission_old_meta",
        "CREATE TABLE admission_meta (format BIGINT NOT NULL PRIMARY KEY, declarations TEXT NOT NULL)",
        "INSERT INTO admission_meta SELECT format, declarations FROM admission_old_meta",
        "DROP TABLE admission_old_meta",
    ],
)
POSTGRES = Dialect(
    "BYTEA",
    "",
    "BIGINT",
    "GREATEST",
    "SELECT 1 FROM pg_class WHERE relname = 'admission_meta' AND pg_table_is_visible(oid)",
    ["ALTER TABLE admission_meta ADD PRIMARY KEY (format)"],
    "SELECT pg_advisory_xact_lock('admission_log'::regclass::oid::int, 0)",
    "SELECT pg_notify('admission_log', ?)",
)


def upgrade(dialect: Dialect, start: int) -> list[str]:
    """The statements that take a database from format `start`, which is 0 if it is empty, to the current one."""
    steps: list[str] = []
    for statement in itertools.chain.from_iterable(MIGRATIONS[start:]):
        steps += dialect.key_meta if statement == "{key_meta}" else [statement.format_map(dialect._asdict())]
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
