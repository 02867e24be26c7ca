"""Commands whose last run failed in this worktree.

Red and green is everyday work, so a failure stays in `local.db` and never reaches the log.
"""

import sqlite3
from contextlib import suppress
from typing import cast

from pm_memory import git
from pm_memory.model import Content, Record
from pm_memory.store import memories
from pm_memory.store.local import local
from pm_memory.store.log.ops import timestamp
from pm_memory.store.workspace import Workspace


def note_failure(ws: Workspace, record: Record, exit_code: int) -> None:
    with suppress(sqlite3.Error, OSError):
        row = (git.worktree_name(ws.project), record.id, exit_code, timestamp())
        local(ws).execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?)", row)


def note_pass(ws: Workspace, record: Record) -> None:
    with suppress(sqlite3.Error, OSError):
        row = (git.worktree_name(ws.project), record.id)
        local(ws).execute("DELETE FROM failures WHERE worktree = ? AND id = ?", row)


def failed_here(ws: Workspace) -> list[Record]:
    """The commands, newest failure first, each with the exit code that it had here."""
    failed = []
    with suppress(sqlite3.Error, OSError):
        query = "SELECT id, exit_code, at FROM failures WHERE worktree = ? ORDER BY at DESC"
        rows = local(ws).execute(query, (git.worktree_name(ws.project),)).fetchall()
        for id, exit_code, at in rows:
            record = memories.get(ws.store, id)
            if record and record.status == "current":
                content = {**record.content, "exitCode": exit_code, "failedHereAt": at}
                failed.append(record._replace(content=cast(Content, content)))
    return failed
