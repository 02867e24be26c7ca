"""Finishing what a purge or a sync has left to do, also after its process was killed."""

from pm_memory.base import sync_lock
from pm_memory.base.project import Project
from pm_memory.store import oplog, remnants, state
from pm_memory.store.db import Database


def finish(db: Database, project: Project) -> None:
    with sync_lock.if_free(project) as is_free:
        if is_free:  # otherwise the sync that is under way does this when it ends
            finish_sync(db, project)
    if db.meta(oplog.PURGE_UNFINISHED):
        remnants.remove(db, project)


def finish_sync(db: Database, project: Project) -> None:
    """Needs the sync lock."""
    state.catch_up(db)
    if oplog.erased_since_fetch(db):
        remnants.remove_fetched(db, project)
