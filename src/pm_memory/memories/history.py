"""A memory's history, read from the log."""

from typing import NamedTuple

from pm_memory.model import Json, Record
from pm_memory.store import oplog, state
from pm_memory.store.db import Database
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
