"""The freshness of every memory, kept between calls so that a key press need not work it out."""

import threading
from typing import NamedTuple

from pm_memory.base.memory import Json, Record
from pm_memory.core.freshness.check import annotate
from pm_memory.core.memories import conflicts
from pm_memory.store import memories, oplog
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.workspace import Workspace

STATES = ("fresh", "changed", "stale", "unanchored")


class _Seen(NamedTuple):
    row: int  # the hash of the stored record that was checked
    state: str


class Survey:
    """Follows the store by itself, and the working tree when asked to `recheck`."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = Workspace(ws.project, ws.source)  # connections of its own
        self._lock = threading.Lock()
        self._seen: dict[str, _Seen] = {}
        self._stamps: list[tuple[int, ...]] = []

    @classmethod
    def of(cls, ws: Workspace) -> "Survey":
        if "survey" not in ws.cache:
            ws.cache["survey"] = cls(ws)
        survey: Survey = ws.cache["survey"]
        return survey

    def ids(self, state: str) -> list[str]:
        """The memories of any status that are in this state."""
        with self._lock:
            return self._ids(state)

    def counts(self, *, recheck: bool = False) -> Json:
        with self._lock:
            if recheck:
                self._seen, self._stamps = {}, []
            stale, stores = listed(self._ids("stale")), self._ws.stores()
            query = f"SELECT count(*) FROM memories WHERE id IN {LIST} AND +status = 'current'"
            return {
                "memories": sum(sum(memories.counts(db).values()) for db in stores),
                "stale": sum(db.value(query, stale) for db in stores),
                "conflicts": sum(map(conflicts.count, stores)),
            }

    def close(self) -> None:
        with self._lock:
            self._ws.close()

    def _ids(self, state: str) -> list[str]:
        stores = self._ws.stores()
        if (stamps := list(map(_stamp, stores))) != self._stamps:
            self._seen = {id: seen for db in stores for id, seen in self._assess(db).items()}
            self._stamps = stamps
        return [id for id, seen in self._seen.items() if seen.state == state]

    def _assess(self, db: Database) -> dict[str, _Seen]:
        query = f"SELECT id, data FROM memories m WHERE {memories.IS_MEMORY}"
        rows = {id: hash(data) for id, data in db.execute(query)}
        kept = {id: seen for id, seen in self._seen.items() if seen.row == rows.get(id)}
        changed = memories.select(db, f"WHERE m.id IN {LIST}", listed(rows.keys() - kept.keys()))
        records = annotate(self._ws, changed)
        return kept | {record.id: _Seen(rows[record.id], _state(record)) for record in records}


def _state(record: Record) -> str:
    state = record.freshness.state if record.freshness else ""
    return "changed" if record.is_stale and not record.needs_review else state


def _stamp(db: Database) -> tuple[int, ...]:
    return db.inode, db.value("SELECT max(seq) FROM ops") or 0, oplog.rewrites(db)
