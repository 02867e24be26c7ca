"""Taking back the latest change to a memory. The log only grows, so this is a change too."""

from collections.abc import Sequence

from pm_memory.errors import PmError, invalid
from pm_memory.model import Json
from pm_memory.store import oplog, state
from pm_memory.store.kinds import KINDS
from pm_memory.store.log.fold import ON_BRANCHES, Item, fold, payload
from pm_memory.store.log.ops import Op
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Writer, writing

ACTION = "undo"


def undo(ws: Workspace, revisions: Sequence[str]) -> list[str]:
    """Put things as they were before these revisions, with any conflict that they ended.

    Refused if anything has happened to their memories since. Returns the memories' ids.
    """
    found = [(db, oplog.with_ids(db, revisions)) for db in ws.stores()]
    if sum(len(ops) for _, ops in found) != len(set(revisions)):
        raise PmError("NOT_FOUND", "that change is not in the store, so it cannot be undone.")
    ids = []
    for db, ops in found:
        if ops:
            with writing(ws, db) as writer:
                ids += [_take_back(writer, op) for op in ops]
    return ids


def _take_back(writer: Writer, op: Op) -> str:
    item = state.load(writer.db, op.targets[0])
    if item is None or item.heads != (op.id,):
        raise PmError(
            "MEMORY_PREDECESSOR_HASH_MISMATCH",
            f"{op.targets[0]} has changed again since. Open it, and change it by hand.",
        )
    earlier = [other for other in oplog.about(writer.db, item.ids) if other.id != op.id]
    before = fold(earlier, KINDS)
    if before is None:
        raise invalid(f"that revision created {item.id}. Retire it instead.")

    def append(registers: Json, parent: Op, source: Json | None = None) -> None:
        # Operations with one parent are concurrent, which is what makes a conflict again.
        writer.append(op.kind, [item.id], op.visibility, ACTION, registers, source, [parent.id])

    changed = payload(op)
    if "content" in changed:
        for version in reversed(before.versions):  # the last to be written wins
            append(_text_of(version, before), op, _credit(version))
    elif "anchors" in changed:
        append({"anchors": before.anchors}, op)
    if "pinned" in changed:
        append({"pinned": before.pinned}, op)
    if before.overruled:
        # An ending is in conflict with an edit only if it does not come after that edit.
        ending = before.overruled.mark
        marks: Json = {
            name: payload(ending)[name]
            for name in ("status", "by", ON_BRANCHES)
            if name in payload(ending)
        }
        append(marks, ending, _credit(ending))
    elif "status" in changed:
        for marks in _statuses(before):
            append(marks, op)
    return item.id


def _text_of(version: Op, item: Item) -> Json:
    data = payload(version)
    registers: Json = {name: data[name] for name in ("key", "content", "anchors") if name in data}
    if version is item.versions[0] and item.anchors:  # it may have been confirmed since
        registers["anchors"] = item.anchors
    return registers


def _statuses(item: Item) -> list[Json]:
    """One for each memory that superseded it, with the winner last."""
    if item.endings:
        by = {"by": item.successors[0]} if item.successors else {}
        return [{"status": item.status, **by, ON_BRANCHES: list(item.endings)}]
    if not item.successors:
        return [{"status": item.status}]
    return [{"status": item.status, "by": id} for id in reversed(item.successors)]


def _credit(op: Op) -> Json:
    """The source for a copy of an operation, which says who wrote the original."""
    return {"writtenBy": op.author, **payload(op).get("source", {})}
