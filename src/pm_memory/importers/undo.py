"""Undoing the last import. The log only grows, so this adds operations that take it back."""

import json
from typing import NamedTuple, TypedDict

from pm_memory.errors import PmError, invalid
from pm_memory.importers.ledger import UNDOES
from pm_memory.model import Json
from pm_memory.store import inbox, oplog, state
from pm_memory.store.batches import batches
from pm_memory.store.db import Database
from pm_memory.store.graph.rows import indexing_once
from pm_memory.store.kinds import KINDS
from pm_memory.store.log.fold import Item, fold, payload
from pm_memory.store.log.ops import Op, timestamp
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, writing

_SETTING = "last_import"


class _LastImport(TypedDict):
    run: str
    at: str
    spans: list[list[str]]  # the first and last operation of each transaction
    candidates: list[str]
    restores: bool  # it restored an export


class Undone(NamedTuple):
    retired: int = 0  # what the import had made
    reverted: int = 0  # what it had changed
    kept: int = 0  # what someone has changed since
    candidates: int = 0


def note_operations(db: Database, run: str, added: list[Op], *, restores: bool) -> None:
    """Runs inside the import's transaction, so an import that was cut short can be undone too."""
    last = _of_run(db, run)
    last["spans"].append([added[0].id, added[-1].id])
    last["restores"] = last["restores"] or restores
    db.set_meta(_SETTING, json.dumps(last))


def note_candidates(db: Database, run: str, ids: list[str]) -> None:
    last = _of_run(db, run)
    last["candidates"] += ids
    db.set_meta(_SETTING, json.dumps(last))


def _of_run(db: Database, run: str) -> _LastImport:
    last = _last(db)
    if last and last["run"] == run:
        return last
    return {"run": run, "at": timestamp(), "spans": [], "candidates": [], "restores": False}


def _last(db: Database) -> _LastImport | None:
    last: _LastImport | None = json.loads(db.meta(_SETTING) or "null")
    return last


def undo_last_import(ws: Workspace) -> Undone:
    parts = _parts_of_last_import(ws)
    counts = dict.fromkeys(Undone._fields, 0)
    for db, last in parts.items():
        spans = (oplog.between(db, first, final) for first, final in last["spans"])
        ops = [op for span in spans for op in span if op.payload is not None]
        own = {op.id for op in ops}
        # Last first, so that an entity goes after its observations.
        for batch in batches(dict.fromkeys(op.targets[0] for op in reversed(ops))):
            with writing(ws, db, Cleaner(bulk=True)) as writer, indexing_once(db):
                for id in batch:
                    counts[_take_back(writer, id, own)] += 1
        counts["candidates"] += inbox.withdraw(ws, last["candidates"])
        db.set_meta(_SETTING, None)
    return Undone(**counts)


def _parts_of_last_import(ws: Workspace) -> dict[Database, _LastImport]:
    """One import may have written to the project's store and to the global one."""
    newest = _last(ws.store)
    if not newest:
        raise PmError("NOT_FOUND", "there is no import to undo. Only the last one can be undone.")
    parts = {}
    for db in ws.stores():
        last = _last(db)
        if last and last["run"] == newest["run"]:
            parts[db] = last
    if any(last["restores"] for last in parts.values()):
        raise invalid(
            "the last import restored an export. Undoing it would retire those memories for the "
            "whole team, so it is not done. Retire those that you do not want with `pm forget`."
        )
    return parts


def _take_back(writer: Writer, id: str, own: set[str]) -> str:
    """Returns the field of `Undone` that counts what happened."""
    history = oplog.about(writer.db, state.known_as(writer.db, [id]) or [id])
    start = next(number for number, op in enumerate(history) if op.id in own)
    now = state.load(writer.db, id)
    if not now or any(op.id not in own for op in history[start:]):
        return "kept"
    mark = {"kind": "import", UNDOES: payload(history[start])["at"]}
    visibility = history[start].visibility
    before = fold(history[:start], KINDS)
    if not before:
        writer.append(now.kind, [id], visibility, "retire", {"status": "retired"}, mark)
        return "retired"
    source = {**payload(before.versions[0]).get("source", {}), UNDOES: mark[UNDOES]}
    writer.append(now.kind, [id], visibility, "edit", _content_of(before), source)
    if now.status != before.status:
        standing: Json = {"status": before.status}
        if before.successors:
            standing["by"] = before.successors[0]
        action = {"current": "restore", "superseded": "supersede"}.get(before.status, "retire")
        writer.append(now.kind, [id], visibility, action, standing, {"kind": "import"})
    return "reverted"


def _content_of(item: Item) -> Json:
    return {"key": item.key, "content": item.content, "anchors": item.anchors}
