"""The freshness of every memory, kept between calls so that a key press need not work it out."""

import threading
from typing import NamedTuple

from pm_memory.freshness.check import annotate
from pm_memory.model import Record
from pm_memory.store import memories, oplog
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.workspace import Workspace

STATES = ("fresh", "changed", "stale", "unanchored")


class _Checked(NamedTuple):
    row_hash: int  # of the stored record that was checked
    state: str
    is_current: bool


class FreshnessCache:
    """Follows the store by itself, and the working tree after `forget`. Any thread may use it."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws.reopened(team_only=ws.caller.team_only)
        self._lock = threading.Lock()
        self._checked: dict[str, _Checked] = {}
        self._store_versions: list[tuple[int, ...]] = []

    @classmethod
    def of(cls, ws: Workspace) -> "FreshnessCache":
        """The workspace's own. Whoever closes the workspace closes this too."""
        return ws.cached(cls)

    def ids(self, state: str) -> list[str]:
        """The memories of any status that are in this state."""
        return [id for id, checked in self._up_to_date().items() if checked.state == state]

    def count_current(self, state: str) -> int:
        return sum(each.is_current and each.state == state for each in self._up_to_date().values())

    def forget(self) -> None:
        with self._lock:
            self._checked, self._store_versions = {}, []

    def close(self) -> None:
        with self._lock:
            self._ws.close()

    def _up_to_date(self) -> dict[str, _Checked]:
        with self._lock:
            stores = self._ws.stores()
            versions = [_version(db) for db in stores]
            if versions != self._store_versions:
                checked: dict[str, _Checked] = {}
                for db in stores:
                    checked |= self._check(db)
                self._checked, self._store_versions = checked, versions
            return self._checked

    def _check(self, db: Database) -> dict[str, _Checked]:
        """Every memory of a store. Only those that are new or were changed are checked again."""
        query = f"SELECT id, status, data FROM memories m WHERE {memories.IS_MEMORY}"
        with db.transaction("DEFERRED"):
            hashes = {row[0]: hash(row) for row in db.execute(query)}
            checked = {
                id: each for id, each in self._checked.items() if each.row_hash == hashes.get(id)
            }
            changed = listed(hashes.keys() - checked.keys())
            records = memories.select(db, f"WHERE m.id IN {LIST}", changed)
        for record in annotate(self._ws, records):
            is_current = record.status == "current"
            checked[record.id] = _Checked(hashes[record.id], _state(record), is_current)
        return checked


def _state(record: Record) -> str:
    if record.is_stale and not record.needs_review:
        return "changed"
    return record.freshness.state if record.freshness else ""


def _version(db: Database) -> tuple[int, ...]:
    return db.inode, oplog.last_seq(db), oplog.rewrites(db)
