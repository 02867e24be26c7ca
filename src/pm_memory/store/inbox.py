"""`inbox.db`: statements that may be worth a memory. They are outside the log, so never synced."""

import json
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from pm_memory.model import Json
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.local import LocalState
from pm_memory.store.log import timestamp

Origin = Literal["prompt", "transcript", "commit"]

KEPT_DAYS = 30
MOST_PER_ORIGIN = 50
_SCHEMA = """
CREATE TABLE candidates (id TEXT PRIMARY KEY, origin TEXT, at REAL NOT NULL, data TEXT NOT NULL);
-- What has left the inbox, by id alone, so that the next import does not offer it again.
CREATE TABLE closed (id TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class Candidate(NamedTuple):
    id: str
    origin: Origin
    text: str
    type: str  # of the memory that it becomes, unless the person chooses another
    at: float  # when it came into the inbox
    title: str = ""
    files: tuple[str, ...] = ()
    commit: str = ""
    session: str = ""

    @property
    def body(self) -> str:
        """The text without its title, which a commit's text has as its first line."""
        return self.text.removeprefix(f"{self.title}\n")

    @property
    def created_at(self) -> str:
        return timestamp(self.at)

    def as_json(self) -> Json:
        data = {**self._asdict(), "files": list(self.files), "createdAt": self.created_at}
        del data["at"]
        cited = {"commit": self.commit or None, "session": self.session or None}
        return {**data, **cited, "visibility": "private"}


def exists(ws: LocalState) -> bool:
    return (ws.project.store_dir / "inbox.db").exists()


def _opened(ws: LocalState) -> Database:
    return ws.disposable("inbox", _SCHEMA, 1, kept=("candidates", "closed"))


def read(ws: LocalState) -> list[Candidate]:
    """Every candidate, newest first. Those that have expired are deleted on the way."""
    if not exists(ws):
        return []
    rows = _opened(ws).column("SELECT data FROM candidates ORDER BY at DESC, rowid")
    candidates = [Candidate(*json.loads(row)) for row in rows]
    oldest = time.time() - KEPT_DAYS * 86400
    close(ws, [candidate.id for candidate in candidates if candidate.at < oldest])
    return [c._replace(files=tuple(c.files)) for c in candidates if c.at >= oldest]


def known_ids(ws: LocalState) -> set[str]:
    """The ids of all that is or ever was in the inbox."""
    if not exists(ws):
        return set()
    return set(_opened(ws).column("SELECT id FROM candidates UNION SELECT id FROM closed"))


def put(ws: LocalState, candidates: list[Candidate]) -> None:
    """Add candidates that are already redacted. The oldest make room for them."""
    db = _opened(ws)
    with db.transaction():
        for candidate in candidates:
            data = json.dumps(candidate, ensure_ascii=False)
            row = (candidate.id, candidate.origin, candidate.at, data)
            db.execute("INSERT OR REPLACE INTO candidates VALUES (?, ?, ?, ?)", row)
        for origin in {candidate.origin for candidate in candidates}:
            db.execute(
                "DELETE FROM candidates WHERE id IN (SELECT id FROM candidates WHERE origin = ? "
                "ORDER BY at DESC, rowid LIMIT -1 OFFSET ?)",
                (origin, MOST_PER_ORIGIN),
            )


def close(ws: LocalState, ids: list[str]) -> None:
    if not ids:
        return
    db = _opened(ws)
    with db.transaction():
        withdraw(ws, ids)
        db.execute("INSERT OR IGNORE INTO closed SELECT value FROM json_each(?)", (listed(ids),))


def withdraw(ws: LocalState, ids: list[str]) -> int:
    """Remove candidates as if they had never been offered. Returns how many were still there."""
    if not ids:
        return 0
    delete = f"DELETE FROM candidates WHERE id IN {LIST}"
    return _opened(ws).execute(delete, (listed(ids),)).rowcount


def erase(ws: LocalState, is_purged: Callable[[str], bool]) -> None:
    """Erase, from every byte of the file, the candidates whose text a purge covers."""
    if exists(ws):
        close(ws, [candidate.id for candidate in read(ws) if is_purged(candidate.text)])
        _opened(ws).compact()
