"""One timeline of what was saved and what hooks put in front of an agent."""

import sqlite3
from contextlib import suppress

from pm_memory.base.memory import Json, clip
from pm_memory.store import oplog
from pm_memory.store.local import local
from pm_memory.store.log.fold import payload
from pm_memory.store.log.ops import Op
from pm_memory.store.workspace import Workspace


def recent(ws: Workspace, limit: int) -> list[Json]:
    """Newest first."""
    newest = "WHERE payload IS NOT NULL ORDER BY seq DESC LIMIT ?"
    entries = [_saved(op) for db in ws.stores() for op in oplog.select(db, newest, limit)]
    rows = []
    with suppress(sqlite3.OperationalError, OSError):  # it cannot be created on a full disk
        query = "SELECT at, session, event, id, why FROM injections ORDER BY n DESC LIMIT ?"
        rows = local(ws).execute(query, (limit,)).fetchall()
    entries += [
        {"at": at, "action": "injected", "id": id, "event": event, "session": session, "why": why}
        for at, session, event, id, why in rows
    ]
    entries = sorted(entries, key=lambda entry: entry["at"], reverse=True)[:limit]
    for entry in entries:
        record = ws.find(entry["id"])
        entry["title"] = clip(record.title, 70) if record else ""
    return entries


def _saved(op: Op) -> Json:
    data = payload(op)
    source = data["source"] if isinstance(data.get("source"), dict) else {}
    how = " ".join(str(source[name]) for name in ("kind", "caller") if name in source)
    return {
        "at": str(data.get("at", "")),
        "action": str(data.get("action", op.kind)),
        "id": op.targets[0] if op.targets else "",
        "kind": op.kind,
        "revision": op.id,
        "author": op.author,
        "session": source.get("session"),
        "why": ", ".join(filter(None, [str(source.get("why", "")), how, op.author])),
    }
