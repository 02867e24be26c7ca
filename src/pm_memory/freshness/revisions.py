"""A memory as it stood earlier, for a checkout that lacks the work which has changed it since."""

from pm_memory.model import Record
from pm_memory.store import oplog, state
from pm_memory.store.workspace import Workspace


def newest_first(ws: Workspace, record: Record) -> list[Record]:
    """The memory after each save, edit and confirmation, with the source of that change."""
    db = ws.store_for(record.visibility)
    revisions: list[Record] = []
    for op in sorted(oplog.about(db, state.known_as(db, [record.id])), key=lambda op: op.order):
        data = op.payload or {}
        if op.kind != "memory" or op.version != 1 or "anchors" not in data:
            continue
        source = {**data.get("source", {}), "author": op.author}
        if "content" in data:
            before = record._replace(content=data["content"], updated_at=data["at"])
        elif revisions:
            before = revisions[-1]
        else:
            continue
        revisions.append(before._replace(anchors=data["anchors"], source=source))
    return revisions[::-1]
