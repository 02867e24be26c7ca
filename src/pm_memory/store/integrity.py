"""Whether the databases are sound, for `pm doctor`."""

import sqlite3
from contextlib import closing
from pathlib import Path

from pm_memory.store.db import Database, connect, is_damage
from pm_memory.store.migrations import missing_tables


def store_damage(path: Path, wait: float) -> str | None:
    """What is wrong with a store, if anything. Worse damage makes SQLite raise an error."""
    if not path.exists():
        return None
    with closing(connect(path, wait)) as db:
        if not _passes_check(db):
            return "SQLite's integrity check failed"
        missing = missing_tables(db)
        if missing:
            return f"the store has lost its table `{missing[0]}`"
        if db.value("SELECT 1 FROM sqlite_master WHERE name = 'entries_fts'"):
            db.execute("INSERT INTO entries_fts (entries_fts, rank) VALUES ('integrity-check', 1)")
    return None


def is_damaged(path: Path, wait: float) -> bool:
    try:
        with closing(connect(path, wait)) as db:
            return not _passes_check(db)
    except sqlite3.DatabaseError as error:
        return is_damage(error)


def _passes_check(db: Database) -> bool:
    return bool(db.value("PRAGMA integrity_check(1)") == "ok")
