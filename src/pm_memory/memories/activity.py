"""One timeline of what was saved and what hooks put in front of an agent."""

import sqlite3
from contextlib import suppress

from pm_memory.model import Json, clip
from pm_memory.store import oplog, traces
from pm_memory.store.deliveries import deliveries
from pm_memory.store.log.fold import payload
from pm_memory.store.log.ops import Op
from pm_memory.store.workspace import Workspace


def recent(ws: Workspace, limit: int) -> list[Json]:
    """Newest first."""
    newest = "WHERE payload IS NOT NULL ORDER BY seq DESC LIMIT ?"
    entries = [_saved(op) for db in ws.stores() for op in oplog.select(db, newest, limit)]
    with suppress(sqlite3.OperationalError, OSError):  # it cannot be created on a full disk
        for trace in traces.delivered(deliveries(ws), limit):
            entries += [_injected(trace, shown) for shown in trace.results]
    entries = sorted(entries, key=lambda entry: entry["at"], reverse=True)[:limit]
    for entry in entries:
        record = ws.find(entry["id"])
        entry["title"] = clip(record.title, 70) if record else ""
    return entries


def _injected(trace: traces.Trace, shown: traces.Shown) -> Json:
    return {
        "at": trace.at,
        "action": "injected",
        "id": shown.id,
        "event": trace.event,
        "session": trace.session,
        "why": f"{trace.client}, {shown.form}, {shown.why}",
        "client": trace.client,
        "form": shown.form,
        "signals": shown.signals,
        "trace": trace.id,
    }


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
