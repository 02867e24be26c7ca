"""A memory's history, and taking changes back.

The log only grows, so taking a change back is a change too, and syncs like any other.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pm_memory.errors import PmError, invalid
from pm_memory.model import MIN_PREFIX, Json, Record, clip
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import changes, memories, oplog, state, traces
from pm_memory.store.changes import Change, session_of
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log import ON_BRANCHES, TEXT, Item, Op, payload
from pm_memory.store.traces import deliveries
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Writer, writing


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


def starts_id(given: str, *ids: str | None) -> bool:
    """Whether it is one of these ids, or enough of the start of one."""
    is_enough = len(given) >= MIN_PREFIX
    return given in ids or (is_enough and any(id.startswith(given) for id in ids if id))


def operations(db: Database, ids: list[str]) -> list[Op]:
    """All that was done to these items under any of their ids and not erased, oldest first."""
    ops = oplog.about(db, state.known_as(db, ids) or ids)
    return sorted((op for op in ops if op.payload is not None), key=lambda op: op.order)


def revisions(ws: Workspace, record: Record) -> list[Json]:
    """What each operation wrote, oldest first."""
    found = []
    for op in operations(ws.store_for(record.visibility), [record.id]):
        content = payload(op).get("content")
        written = content if isinstance(content, dict) else {}
        how = {"action": op.action, "at": op.at, "author": op.author, "source": op.source}
        found.append({**written, **op.registers("status", "by", "pinned"), "revision": op.id} | how)
    return found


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
        marks = marks | op.registers("status", "pinned")
        found.append(Version(record.id, len(found) + 1, op.id, op.at, op.author, content, marks))
    return found


def recent(ws: Workspace, limit: int) -> list[Json]:
    """Newest first."""
    newest = "WHERE payload IS NOT NULL ORDER BY seq DESC LIMIT ?"
    entries: list[Json] = []
    for op in (op for db in ws.stores() for op in oplog.select(db, newest, limit)):
        how = " ".join(str(op.source[name]) for name in ("kind", "caller") if name in op.source)
        why = ", ".join(filter(None, [str(op.source.get("why", "")), how, op.author]))
        what = {"action": op.action, "id": next(iter(op.targets), ""), "kind": op.kind}
        who = {"author": op.author, "session": op.source.get("session")}
        entries.append({"at": op.at, **what, "revision": op.id, **who, "why": why})
    with suppress(sqlite3.OperationalError, OSError):  # it cannot be created on a full disk
        for trace in traces.delivered(deliveries(ws), limit):
            entries += [_injected(trace, shown) for shown in trace.results]
    entries = sorted(entries, key=lambda entry: entry["at"], reverse=True)[:limit]
    for entry in entries:
        record = ws.find(entry["id"])
        entry["title"] = clip(record.title, 70) if record else ""
    return entries


def _injected(trace: traces.Trace, shown: traces.Shown) -> Json:
    what = {"action": "injected", "id": shown.id, "form": shown.form, "signals": shown.signals}
    where = {name: getattr(trace, name) for name in ("at", "event", "session", "client")}
    return {**what, **where, "trace": trace.id, "why": f"{trace.client}, {shown.form}, {shown.why}"}


_ONE_SAVE_MS = 2000  # operations of one store that are closer than this came from one save


def revert(ws: Workspace, reference: str, revision: str | None = None) -> list[Change]:
    """Take back a memory's last change, or all that came after a revision: an id or a number."""
    record = ws.require_memory(reference)
    ops = operations(ws.store_for(record.visibility), [record.id])
    if revision is None:
        return revert_operations(ws, [ops[-1].id])
    wanted = revision.strip().lower()
    places = [n for n, op in enumerate(ops, 1) if wanted == str(n) or starts_id(wanted, op.id)]
    if len(places) != 1:
        advice = f"See `pm show {record.id} --history`."
        raise PmError("NOT_FOUND", f"{record.id} has no revision {safe_repr(revision)}. {advice}")
    return revert_operations(ws, [op.id for op in ops[places[0] :]])


def revert_conversation(ws: Workspace, session: str) -> list[Change]:
    """Take back all that one conversation did, here or in a teammate's clone."""
    clause = "WHERE kind != 'purge' AND instr(json_extract(payload, '$.source.session'), ?) = 1"
    ops = [op for db in ws.stores() for op in oplog.select(db, clause, session)]
    ops = [op for op in ops if session_of(op) == session] or ops
    if len(set(map(session_of, ops))) != 1 or len(session) < MIN_PREFIX:
        advice = "`pm changes` and `pm log --json` name them."
        raise PmError("NOT_FOUND", f"{safe_repr(session)} is not one conversation's id. {advice}")
    return revert_operations(ws, [op.id for op in ops])


def revert_operations(ws: Workspace, revisions: Sequence[str]) -> list[Change]:
    """Make their memories what they would be without these. What others did since stays.

    A memory that they created is retired. A supersession is taken back at both of its ends.
    """
    made = []
    for db in ws.stores():
        ops = oplog.with_ids(db, revisions)
        if ops:
            with writing(ws, db) as writer:
                ops += [other for op in ops for other in _other_end(db, op)]
                for id in dict.fromkeys(state.main_id(db, op.targets[0]) for op in ops):
                    _revert(writer, id, {op.id for op in ops}, "revert")
            made += changes.made_by(db, writer.added)
    return made


def _other_end(db: Database, op: Op) -> list[Op]:
    """The supersessions by a memory that `op` created, or the making of the successor it named."""
    if op.action == "revert":
        return _reverted_with(db, op)
    if not op.parents:
        replaced = [old.id for old in memories.superseded_by(db, op.targets[0])]
        marks = operations(db, replaced)
        return [mark for mark in marks if payload(mark).get("by") == op.targets[0]]
    successor = operations(db, [payload(op).get("by", "")])
    if not successor or op.action == "settle":  # which only chose among successors
        return []
    first = successor[0]
    if not (_is_one_save(op, first) or (session_of(op) and session_of(op) == session_of(first))):
        return []  # it was a memory in its own right before
    return [*successor, *_other_end(db, first)]


def _reverted_with(db: Database, op: Op) -> list[Op]:
    """What the revert that made `op` did at the other ends of a supersession."""
    if "status" not in payload(op):
        return []
    naming = f"WHERE kind = 'memory' AND json_extract(payload, '$.by') IN {LIST}"
    found: dict[str, list[Op]] = {}
    ends = [op.targets[0]]
    for id in ends:  # it grows: one successor may have replaced several
        if id not in found:
            ops = operations(db, [id])
            found[id] = [last for last in ops[-1:] if last.action == "revert"]
            ends += [payload(mark)["by"] for mark in ops if "by" in payload(mark)]
            ends += [mark.targets[0] for mark in oplog.select(db, naming, listed([id]))]
    lasts = (last for ops in found.values() for last in ops)
    return [last for last in lasts if "status" in payload(last) and _is_one_save(op, last)]


def _is_one_save(op: Op, other: Op) -> bool:
    return other.node == op.node and abs(other.clock[0] - op.clock[0]) < _ONE_SAVE_MS


def _revert(writer: Writer, id: str, left_out: set[str], action: str) -> None:
    """Make an item what it would be without these operations, with any conflict that it had."""
    now, ops = state.load(writer.db, id), operations(writer.db, [id])
    if now is None or any("absorbs" in payload(op) for op in ops if op.id in left_out):
        return  # entities that were merged stay one
    then = changes.without(ops, left_out)
    then = then or now._replace(status="retired", successors=(), endings=())
    visibility = now.first.visibility

    def append(registers: Json, source: Json | None, after: Sequence[str] = now.heads) -> None:
        # Operations with the same parents are concurrent, which is what makes a conflict again.
        writer.append(now.kind, [id], visibility, action, registers, source, after)

    registers: Json = {}
    source = None
    if _texts(then) != _texts(now):
        twin = state.owner(writer.db, now.kind, visibility, then.key)
        if twin not in (None, now.id):
            raise invalid(f"{twin} now has the title that {id} had. Rename it first.")
        for version in reversed(then.versions[1:]):  # the last to be written wins
            append(version.registers(*TEXT), _credit(version))
        registers = {"key": then.key, "content": then.content, "anchors": then.anchors}
        source = _credit(then.versions[0])
    elif then.anchors != now.anchors:
        registers["anchors"] = then.anchors
    if then.pinned != now.pinned:
        registers["pinned"] = then.pinned
    if then.overruled and not now.overruled:
        # An ending is in conflict with an edit only if it does not come after that edit.
        ending = then.overruled.mark
        append(ending.registers("status", "by", ON_BRANCHES), _credit(ending), [ending.id])
    elif _statuses(then) != _statuses(now):
        *losers, winner = _statuses(then)
        for marks in losers:
            append(marks, None)
        registers |= winner
    if registers:
        append(registers, source)


def undo(ws: Workspace, revisions: Sequence[str]) -> list[str]:
    """Take back exactly these, unless their memories have changed since. Returns their ids."""
    found = [(db, oplog.with_ids(db, revisions)) for db in ws.stores()]
    if sum(len(ops) for _, ops in found) != len(set(revisions)):
        raise PmError("NOT_FOUND", "that change is not in the store, so it cannot be undone.")
    ids = []
    for db, ops in found:
        with writing(ws, db) as writer:
            for op in ops:
                item = state.load(db, op.targets[0])
                if item is None or item.heads != (op.id,):
                    raise PmError(
                        "MEMORY_PREDECESSOR_HASH_MISMATCH",
                        f"{op.targets[0]} has changed again since. Open it, and change it by hand.",
                    )
                _revert(writer, item.id, {op.id}, "undo")
                ids.append(item.id)
    return ids


def _statuses(item: Item) -> list[Json]:
    """One for each memory that superseded it, with the winner last."""
    statuses = [{"status": item.status, "by": id} for id in reversed(item.successors)]
    statuses = statuses or [{"status": item.status}]
    return [{**statuses[-1], ON_BRANCHES: list(item.endings)}] if item.endings else statuses


def _texts(item: Item) -> list[Json]:
    """Its content, with any other that someone has yet to choose between."""
    if item.overruled:
        return [item.content, payload(item.overruled.seen)["content"]]
    return [payload(version)["content"] for version in item.versions]


def _credit(op: Op) -> Json:
    """The source for a copy of an operation: who wrote it, and any file that it is to follow."""
    imported = op.source if op.source.get("kind") == "import" else {}
    return {**imported, "writtenBy": op.source.get("writtenBy", op.author)}
