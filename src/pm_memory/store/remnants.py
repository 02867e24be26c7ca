"""Finishing a purge: erased text must leave every file, not only the tables.

The store records what is left to do, so a purge that is cut short is finished by the next process.
"""

from pm_memory.base import sync_lock
from pm_memory.base.project import Project
from pm_memory.store import compiled_files, keywords, mirror, oplog, traces, vectors
from pm_memory.store.db import Database
from pm_memory.store.migrations import backups_dir


def remove(db: Database, project: Project) -> None:
    """From the store's own files, and from those that `pm compile` wrote."""
    compiled_files.erase(project, set(db.column("SELECT id FROM purged")))
    with db.transaction():
        keywords.forget_deleted(db, db.column("SELECT data FROM memories"))
        if not mirror.in_step(db):
            return  # writing it anew would lose what the store lacks. The next opening merges them.
        mirror.rewrite(db)
    before_git = db.path.with_name("log.jsonl")  # the mirror's place until `git init`
    if before_git != mirror.path_of(db):
        before_git.unlink(missing_ok=True)
    sync_lock.remove_tree(backups_dir(db.path))
    traces.erase_after_purge(db.path.with_name(traces.FILE), db)
    vectors.prune(db)
    vectors.beside(db).compact()
    db.compact()
    db.set_meta(oplog.PURGE_UNFINISHED, None)


def remove_fetched(db: Database, project: Project) -> None:
    """From what sync has fetched through git, which is only a cache. Needs the sync lock."""
    rewrites = oplog.rewrites(db)
    sync_lock.remove_tree(sync_lock.fetched_dir(project))
    db.set_meta("sync_cleaned", rewrites)
