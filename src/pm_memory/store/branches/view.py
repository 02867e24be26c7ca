"""The view of one checkout: a memory that was ended on a branch is in force where that work is not.

The log holds an ordinary supersession or retirement, with `onBranches` beside it. A clone that
does not know that field applies it everywhere, and holds the same operations all the same.
"""

import time
from typing import Any

from pm_memory import git
from pm_memory.model import Json
from pm_memory.store import memories
from pm_memory.store.branches import sources, work
from pm_memory.store.branches.work import Presence, presence
from pm_memory.store.db import Database
from pm_memory.store.local import LocalState

_RETRY_SECONDS = 1  # after git has failed


class View:
    """Works out which endings hold here before the store is read, so that no query starts git."""

    def __init__(self, _: LocalState) -> None:
        self._files: set[str] = set()  # that the endings of imported rules rest on
        self._stamp: list[Any] = []
        self._retry_at = float("inf")

    def update(self, ws: LocalState, db: Database) -> None:
        if self._stamp == self._stamp_now(ws, db) and time.monotonic() < self._retry_at:
            return
        endings = memories.endings(db)
        links = (sources.from_json(each.get("link")) for own in endings.values() for each in own)
        self._files = {link.path for link in links if link}
        stamp, has_failed = self._stamp_now(ws, db), False
        ended = {}
        for id, own in endings.items():
            for ending in own:
                found = presence_of(ws, ending)
                has_failed = has_failed or found == "unasked"
                if found == "here":
                    ended[id] = ending
                    break
        memories.ended_here(db).clear()
        memories.ended_here(db).update(ended)
        self._stamp = stamp
        self._retry_at = time.monotonic() + (_RETRY_SECONDS if has_failed else float("inf"))

    def _stamp_now(self, ws: LocalState, db: Database) -> list[Any]:
        files = [sources.stamp_of(ws, path) for path in self._files]
        return [db, db.total_changes, db.value("PRAGMA data_version"), git.head(ws.project), files]


def presence_of(ws: LocalState, ending: Json) -> Presence:
    # An imported rule needs no history: the work is here exactly when the file has dropped it.
    link = sources.from_json(ending.get("link"))
    says_it = sources.still_says(ws, link) if link else None
    if says_it is not None:
        return "elsewhere" if says_it else "here"
    described = work.from_json(ending)
    return presence(ws, described) if described else "unknown"
