"""A memory's history, and one timeline of what was saved and delivered."""

import sqlite3
from contextlib import suppress
from typing import NamedTuple

from pm_memory.model import Json, Record, clip
from pm_memory.store import oplog, state, traces
from pm_memory.store.db import Database
from pm_memory.store.deliveries import deliveries
from pm_memory.store.log.fold import payload
from pm_memory.store.log.ops import Op
from pm_memory.store.workspace import Workspace


class Version(NamedTuple):
    """A memory as one operation left it."""

    memory: str
    number: int  # from 1
    revision: str
    at: str
    author: str
    content: Json
    marks: Json  # its status and pin

    def as_json(self) -> Json:
        named = {"id": self.memory, "number": self.number, "revision": self.revision}
        return {**named, "at": self.at, "author": self.author}


def operations(db: Database, ids: list[str]) -> list[Op]:
    """All that was done to these items under any of their ids and not erased, oldest first."""
    ops = oplog.about(db, state.known_as(db, ids) or ids)
    return sorted((op for op in ops if op.payload is not None), key=lambda op: op.order)


def revisions(ws: Workspace, record: Record) -> list[Json]:
    """What each operation wrote, oldest first."""
    return [_as_revision(op) for op in operations(ws.store_for(record.visibility), [record.id])]


def versions(ws: Workspace, record: Record) -> list[Version]:
    """The whole memory after each operation, oldest first."""
    found: list[Version] = []
    content, marks = Json(), Json()
    for op in operations(ws.store_for(record.visibility), [record.id]):
        data = payload(op)
        if op.kind != "memory" or not data:
            continue
        if isinstance(data.get("content"), dict):
            content = data["content"]
        marks = marks | {name: data[name] for name in ("status", "pinned") if name in data}
        at = str(data.get("at", ""))
        found.append(Version(record.id, len(found) + 1, op.id, at, op.author, content, marks))
    return found


def _as_revision(op: Op) -> Json:
    data = payload(op)
    content = data.get("content")
    return {
        **(content if isinstance(content, dict) else {}),
        **{name: data[name] for name in ("status", "by", "pinned") if name in data},
        "revision": op.id,
        "action": str(data.get("action", "erased")),
        "at": str(data.get("at", "")),
        "author": op.author,
        "source": data.get("source", {}),
    }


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
