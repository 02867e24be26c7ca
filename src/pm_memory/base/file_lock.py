"""A lock between processes. SQLite's is portable, and ends with the process that holds it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


@contextmanager
def file_lock(path: Path, wait: float) -> Iterator[bool]:
    """Wait up to `wait` seconds for the lock, and say whether it is ours."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=wait, isolation_level=None)) as holder:
        yield _acquire(holder)


def is_locked(path: Path) -> bool:
    """Whether someone holds the lock. Asking does not make it look held to others who ask."""
    if not path.exists():
        return False
    with closing(sqlite3.connect(path, timeout=0)) as reader:
        try:
            reader.execute("PRAGMA user_version")
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _acquire(holder: sqlite3.Connection) -> bool:
    try:
        holder.execute("PRAGMA journal_mode = OFF")
        holder.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
