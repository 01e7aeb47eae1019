"""Probers for `builtin.admissions(kv_prober=, blob_prober=)`. One that cannot look raises, which refuses the write."""

import os
from pathlib import Path

from sqlalchemy import Column, Engine, LargeBinary, MetaData, Table, select

entries = Table(
    "entries",
    MetaData(),
    Column("key", LargeBinary, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)


class SqlKeys:
    """Keys in the table `entries`, as UTF-8 bytes: those sort alike in every database, whatever its collation."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def has_any(self, prefix: str) -> bool:
        # One step in the index. LIKE would take % and _ for wildcards, and on SQLite would ignore case.
        start = prefix.encode()
        with self._engine.connect() as connection:
            first = connection.scalar(select(entries.c.key).where(entries.c.key >= start).order_by("key").limit(1))
        return first is not None and first.startswith(start)


class FolderBlobs:
    """Objects as files, each named by its path below `root`. An empty folder is no object."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def has_any(self, prefix: str) -> bool:
        # The prefix is compared and never joined into a path, so it cannot lead out of the root. No error is
        # skipped, as `glob` and `os.walk` would: a root that is missing or unreadable must not pass for empty.
        folders = [""]
        while folders:
            folder = folders.pop()
            with os.scandir(self._root / folder) as listing:
                for entry in listing:
                    name = folder + entry.name
                    inside, on_the_way = name.startswith(prefix), prefix.startswith(f"{name}/")
                    if (on_the_way and entry.is_dir()) or (inside and entry.is_dir(follow_symlinks=False)):
                        folders.append(f"{name}/")
                    elif inside:
                        return True
        return False
