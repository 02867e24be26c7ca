"""Opening a store, bringing it to the current format, and checking that it is sound.

A migration is a numbered file in `schema/`. A released one is never edited.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from pm_memory.errors import PmError
from pm_memory.store.db import (
    Database,
    connect,
    is_damage,
    is_passing,
    require_sqlite_features,
    use_wal,
)

SCHEMA = Path(__file__).parent / "schema"


def steps() -> dict[int, Path]:
    names = (name for name in os.listdir(SCHEMA) if name.endswith(".sql"))
    return {int(name.partition("_")[0]): SCHEMA / name for name in names}


def backups_dir(store: Path) -> Path:
    return store.parent / "backups"


def open_store(path: Path, mirror: Path, wait: float) -> Database:
    db = connect(path, wait)
    try:
        db.mirror = mirror
        is_outdated = _version(db) < max(steps())
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA secure_delete = ON")
        if is_outdated:
            require_sqlite_features()
            use_wal(db, wait)
            _migrate(db, wait)
    except BaseException:
        db.close()
        raise
    return db


def _version(db: Database) -> int:
    version: int = db.value("PRAGMA user_version")
    if version > max(steps()):
        raise PmError(
            "STORE_TOO_NEW",
            f"the store has format {version} and this pm reads up to {max(steps())}. Upgrade pm.",
        )
    return version


def _migrate(db: Database, wait: float) -> None:
    with db.transaction():
        start = _version(db)  # again, now under the lock: another process may have done it
        pending = {number: path for number, path in sorted(steps().items()) if number > start}
        if start and pending:
            # A second connection reads, since one that holds the write lock cannot be backed up.
            target = backups_dir(db.path) / f"format-{start}.db"
            with closing(connect(db.path, wait)) as source, closing(connect(target, wait)) as copy:
                source.backup(copy)
        for number, path in pending.items():
            try:
                db.script(f"{path.read_text('utf-8')}\nPRAGMA user_version = {number};")
            except sqlite3.DatabaseError as error:
                if is_passing(error):
                    raise
                raise PmError(
                    "STORE_DAMAGED",
                    f"the upgrade to format {number} failed ({error}), and the store is as it was. "
                    "Run `pm doctor --fix` to rebuild it from the log.",
                ) from error


def store_damage(path: Path, wait: float) -> str | None:
    """What is wrong with a store, if anything. Worse damage makes SQLite raise an error."""
    if not path.exists():
        return None
    query = "SELECT name FROM sqlite_master WHERE type = 'table'"
    with closing(connect(path, wait)) as db, closing(sqlite3.connect(":memory:")) as fresh:
        if db.value("PRAGMA integrity_check(1)") != "ok":
            return "SQLite's integrity check failed"
        for number in range(1, _version(db) + 1):
            fresh.executescript(steps()[number].read_text("utf-8"))
        tables = db.column(query)
        missing = [name for (name,) in fresh.execute(query) if name not in tables]
        if missing:
            return f"the store has lost its table `{min(missing)}`"
        if "entries_fts" in tables:
            db.execute("INSERT INTO entries_fts (entries_fts, rank) VALUES ('integrity-check', 1)")
    return None


def is_damaged(path: Path, wait: float) -> bool:
    try:
        with closing(connect(path, wait)) as db:
            return bool(db.value("PRAGMA integrity_check(1)") != "ok")
    except sqlite3.DatabaseError as error:
        return is_damage(error)
