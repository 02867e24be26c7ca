"""What sync keeps in a clone's private folder: a lock, and what it fetched through git."""

import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pm_memory.base.project import Project
from pm_memory.errors import PmError


def fetched_dir(project: Project) -> Path:
    return project.private_dir / "fetched"


@contextmanager
def lock(project: Project, wait: float) -> Iterator[None]:
    """One sync at a time in a clone. SQLite's lock is portable, and ends with its process."""
    project.private_dir.mkdir(parents=True, exist_ok=True)
    path = project.private_dir / "sync.lock"
    with closing(sqlite3.connect(path, wait, isolation_level=None)) as holder:
        try:
            holder.execute("PRAGMA journal_mode = OFF")
            holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise PmError("SYNC_BUSY", "another sync is running here. Try again shortly.") from None
        yield


def drop_fetched(project: Project, wait: float) -> None:
    """Called after a purge. A sync that outlasts the wait does this itself when it ends."""
    if fetched_dir(project).exists():
        try:
            with lock(project, wait):
                remove_tree(fetched_dir(project))
        except PmError:
            return


def remove_tree(path: Path) -> None:
    if os.name == "nt":  # which will not delete git's read-only objects
        for file in path.rglob("*"):
            file.chmod(stat.S_IRWXU)
    if path.exists():
        shutil.rmtree(path)
