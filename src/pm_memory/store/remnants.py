"""Finishing a purge: erased text must leave every file, not only the tables.

The store's `traces` flag stays set until this succeeds, so a purge that is cut short is finished
by the next process.
"""

import shutil

from pm_memory.store import keywords, mirror, vectors
from pm_memory.store.db import Database
from pm_memory.store.migrations import backups_dir


def remove(db: Database) -> None:
    with db.transaction():
        keywords.forget_deleted(db, db.column("SELECT data FROM memories"))
        mirror.rewrite(db)
    if (backups := backups_dir(db.path)).is_dir():
        shutil.rmtree(backups)
    vectors.prune(db)
    vectors.beside(db).compact()
    db.compact()
    db.set_meta("traces", None)
