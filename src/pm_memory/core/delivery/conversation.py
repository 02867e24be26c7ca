"""What one conversation has been shown and has done, kept in `local.db` between hooks."""

import sqlite3
import time
from contextlib import suppress

from pm_memory.base.memory import Record
from pm_memory.clients.events import Answer, Event
from pm_memory.core.memories import render
from pm_memory.store.local import local
from pm_memory.store.log.ops import timestamp
from pm_memory.store.workspace import Workspace

MAX_OUTPUT = 8000  # characters. Claude Code drops what is past 10,000, JSON escapes included.
_KEPT_SECONDS = 30 * 86400  # as long as Claude Code can resume a conversation
_KEPT_INJECTIONS = 5000
_CONTEXT_BEGAN = ""  # in place of a memory's id, marks when the context was last emptied


class Conversation:
    def __init__(self, ws: Workspace, event: Event) -> None:
        self.ws, self.event = ws, event
        self._who = (event.session, event.agent)

    def begin_context(self) -> None:
        """The context is new, cleared or compacted: everything may be shown again."""
        with suppress(sqlite3.Error, OSError), (db := local(self.ws)).transaction():
            old = time.time() - _KEPT_SECONDS
            db.execute(
                "DELETE FROM shown WHERE (session, agent) = (?, ?) OR at < ?", (*self._who, old)
            )
            db.execute("DELETE FROM activity WHERE at < ?", (old,))
            db.execute("DELETE FROM answers WHERE at < ?", (old,))
            newest = db.value("SELECT max(n) FROM injections") or 0
            db.execute("DELETE FROM injections WHERE n <= ?", (newest - _KEPT_INJECTIONS,))
            row = (*self._who, _CONTEXT_BEGAN, timestamp(), time.time())
            db.execute("INSERT INTO shown VALUES (?, ?, ?, ?, ?)", row)

    def may_show(self, record: Record) -> bool:
        """False for a rule from a file that Claude Code loads by itself."""
        if "loadedBy" not in record.source:
            return True
        from pm_memory.clients.instruction_files import loads_itself

        return not loads_itself(self.ws.project, self.ws.caller, record)

    def claim(self, records: list[Record], why: str, limit: int) -> list[Record] | None:
        """Those that this context lacks, now marked as shown. None if that cannot be recorded.

        It is one transaction, since the hooks of parallel tool calls run at the same time.
        """
        if not (records := list(filter(self.may_show, records))):
            return []
        try:
            with (db := local(self.ws)).transaction():
                query = "SELECT id, hash FROM shown WHERE (session, agent) = (?, ?)"
                shown = dict(db.execute(query, self._who).fetchall())
                new = [record for record in records if not self._has(record, shown)][:limit]
                self.mark(new, why)
        except (sqlite3.Error, OSError):
            return None
        return new

    def _has(self, record: Record, shown: dict[str, str]) -> bool:
        # What the agent saved or ran since its context began is still in front of it.
        own = (record.source.get("session"), "") == self._who
        recent = own and record.updated_at > shown.get(_CONTEXT_BEGAN, "")
        return recent or shown.get(record.id) == record.hash

    def mark(self, records: list[Record], why: str, *, whole: bool = True) -> None:
        """Note that these were injected. A part does not count as having seen one."""
        db, now = local(self.ws), time.time()
        for record in records:
            entry = (timestamp(), self.event.session, self.event.name, record.id, why)
            db.execute("INSERT INTO injections VALUES (NULL, ?, ?, ?, ?, ?)", entry)
            if whole:
                row = (*self._who, record.id, record.hash, now)
                db.execute("INSERT OR REPLACE INTO shown VALUES (?, ?, ?, ?, ?)", row)

    def deliver(self, records: list[Record], why: str, limit: int) -> Answer:
        from pm_memory.core.freshness.check import annotate

        if not (new := self.claim(records, why, limit)):
            return Answer()
        return Answer(listing(annotate(self.ws, new)))


def listing(records: list[Record]) -> str:
    """As much as fits. A severe rule comes whole, since its last sentence may be the point."""
    for most in (MAX_OUTPUT, MAX_OUTPUT // (2 * len(records)), render.SUMMARY_CHARS):
        lengths = (most if record.is_severe else render.SUMMARY_CHARS for record in records)
        lines = [render.entry(r, length=n) for r, n in zip(records, lengths, strict=True)]
        if len(text := render.framed(lines)) <= MAX_OUTPUT:
            return text
    return render.framed([render.entry(record, brief=True) for record in records])
