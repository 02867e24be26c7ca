"""What sync keeps in a clone's private folder: a lock, and what it fetched through git."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from pm_memory.base.file_lock import file_lock
from pm_memory.base.project import Project
from pm_memory.errors import PmError


def fetched_dir(project: Project) -> Path:
    return project.private_dir / "fetched"


@contextmanager
def lock(project: Project, wait: float) -> Iterator[None]:
    """One sync at a time in a clone."""
    with file_lock(_lock_file(project), wait) as is_ours:
        if not is_ours:
            raise PmError("SYNC_BUSY", "another sync is running here. Try again shortly.")
        yield


def if_free(project: Project) -> AbstractContextManager[bool]:
    """Take the lock unless a sync is running, and say whether that worked."""
    return file_lock(_lock_file(project), 0)


def _lock_file(project: Project) -> Path:
    return project.private_dir / "sync.lock"


def remove_tree(path: Path) -> None:
    if os.name == "nt":  # which will not delete git's read-only objects
        for file in path.rglob("*"):
            file.chmod(stat.S_IRWXU)
    if path.exists():
        shutil.rmtree(path)
