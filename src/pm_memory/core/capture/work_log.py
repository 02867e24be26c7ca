"""What a conversation has done, kept in `local.db` for its summary."""

import sqlite3
import time
from contextlib import suppress

from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace


def note(ws: Workspace, session: str, what: str, subject: str = "") -> None:
    with suppress(sqlite3.Error, OSError):
        row = (session, what, subject, time.time())
        local(ws).execute("INSERT OR REPLACE INTO activity VALUES (?, ?, ?, ?, 0)", row)
