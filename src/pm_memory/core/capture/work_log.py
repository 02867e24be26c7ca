"""What a conversation has done, kept in `local.db` for its summary."""

import sqlite3
import time
from contextlib import suppress

from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace


def note(ws: Workspace, session: str, what: str, subject: str = "") -> None:
    with suppress(sqlite3.Error, OSError):
        local(ws).execute(
            "INSERT INTO activity VALUES (:session, :what, :subject, :now, 0, :now, 1) "
            "ON CONFLICT DO UPDATE SET at = excluded.at, summarised = 0, times = times + 1",
            {"session": session, "what": what, "subject": subject, "now": time.time()},
        )
