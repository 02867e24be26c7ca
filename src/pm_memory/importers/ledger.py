"""What earlier imports saved, read back from the log, and taking the last one back.

The log still knows after a person has edited or renamed an imported memory. So a second run can
tell a source that changed from a memory that did, and leaves the person's work alone.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NotRequired, TypedDict

from pm_memory.errors import PmError, invalid
from pm_memory.importers.entries import Place, Report, own_words
from pm_memory.memories.draft import Draft
from pm_memory.model import Json, Record, digest, identity
from pm_memory.store import inbox, memories, oplog, state
from pm_memory.store.db import Database, batches
from pm_memory.store.graph_tables import indexing_once
from pm_memory.store.log import Op, fold, new_item_id, payload, timestamp
from pm_memory.store.state import KINDS
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, writing

SEPARATOR = "/"  # between the names of ADRs, since no file name holds it
# In the source of an operation that undoes an import: the time at which that import began.
UNDOES = "undoesImportAt"
ACTION_FOR = {"current": "restore", "retired": "retire", "superseded": "supersede"}
_SETTING = "last_import"


class Imported(NamedTuple):
    key: str  # the identity that it had when it was imported
    id: str
    digest: str
    place: Place
    format: str
    summary: str
    own_words: str
    status: str  # what the source said of it
    supersedes: tuple[str, ...]  # other ADRs, which may not have been imported yet
    superseded_by: tuple[str, ...]


def fingerprint(*parts: Any) -> str:
    return digest(parts)[:12]


def key_of(draft: Draft) -> str:
    return identity(draft.content, str(draft.visibility))


def owner_of(db: Database, draft: Draft) -> Record | None:
    """The memory that saving this draft would revise."""
    id = state.owner(db, "memory", str(draft.visibility), key_of(draft))
    return memories.get(db, id) if id else None


def with_digest(draft: Draft, *said: Any) -> Draft:
    """With a fingerprint of what its source says, by which a later import sees a change."""
    digest = fingerprint(draft.content, *said)
    return draft._replace(source={**(draft.source or {}), "digest": digest})


def imported(db: Database) -> list[Imported]:
    """Every imported revision that has not been undone, oldest first."""
    revisions: list[tuple[str, Imported]] = []  # each with its time
    undone: dict[str, list[tuple[str, int]]] = {}  # by id: since when, and up to which revision
    for id, said in oplog.payloads_holding(db, '"digest":', f'"{UNDOES}":'):
        source = said.get("source", {})
        if UNDOES in source:
            undone.setdefault(id, []).append((str(source[UNDOES]), len(revisions)))
        if source.get("kind") == "import" and said.get("key") and source.get("digest"):
            row = Imported(
                key=said["key"],
                id=id,
                digest=str(source["digest"]),
                place=(str(source.get("origin", "")), source.get("path", "")),
                format=str(source.get("format", "")),
                summary=str(said.get("content", {}).get("summary", "")),
                own_words=own_words(said.get("content", {})),
                status=str(source.get("status") or "current"),
                supersedes=_names(source.get("supersedes")),
                superseded_by=_names(source.get("supersededBy")),
            )
            revisions.append((said["at"], row))
    return [
        row
        for number, (at, row) in enumerate(revisions)
        if not any(at >= since and number < end for since, end in undone.get(row.id, ()))
    ]


def was_retired_by_an_import(db: Database, record: Record) -> bool:
    """As against by a person, whose choice an import leaves alone."""
    if record.status != "retired":
        return False
    ops = oplog.about(db, state.known_as(db, [record.id]))
    marks = [op for op in ops if "status" in (op.payload or {})]
    last = max(marks, key=lambda op: op.order).payload or {}
    return bool(last.get("source", {}).get("kind") == "import")


def _names(joined: object) -> tuple[str, ...]:
    return tuple(joined.split(SEPARATOR)) if isinstance(joined, str) else ()


class _LastImport(TypedDict):
    run: str
    at: str
    spans: list[list[str]]  # the first and last operation of each transaction
    candidates: list[str]
    restores: bool  # it restored an export
    is_finished: NotRequired[bool]


class Undone(NamedTuple):
    retired: int = 0  # what the import had made
    reverted: int = 0  # what it had changed
    kept: int = 0  # what someone has changed since
    candidates: int = 0


@contextmanager
def running(db: Database, what: str, *, dry_run: bool) -> Iterator[Report]:
    """The report of a new import. One that was cut short goes on when it is run again."""
    last, run = _last(db), fingerprint(what) + new_item_id()
    if last and last["run"].startswith(fingerprint(what)) and not last.get("is_finished"):
        run = last["run"]
    yield Report(dry_run, run=run)
    last = _last(db)
    if last and last["run"] == run and not dry_run:
        db.set_meta(_SETTING, json.dumps({**last, "is_finished": True}))


class _RollBack(Exception):
    pass


@contextmanager
def transaction(
    ws: Workspace, db: Database, report: Report, *, restores: bool = False
) -> Iterator[Writer]:
    """A dry run does all the work of a real one, and rolls it back."""
    with suppress(_RollBack), writing(ws, db, report.clean) as writer:
        yield writer
        if report.dry_run:
            raise _RollBack
        if writer.added:  # noted in the transaction, so an import that was cut short can be undone
            note(db, report.run, writer.added, restores=restores)
            if db is not ws.store:  # an undo looks there for the last import
                note(ws.store, report.run)


def note(
    db: Database,
    run: str,
    added: Sequence[Op] = (),
    candidates: Sequence[str] = (),
    *,
    restores: bool = False,
) -> None:
    """Add to what an undo of this run would take back."""
    last = _last(db)
    if not last or last["run"] != run:
        last = {"run": run, "at": timestamp(), "spans": [], "candidates": [], "restores": False}
    if added:
        last["spans"].append([added[0].id, added[-1].id])
    last["candidates"] += candidates
    last["restores"] = last["restores"] or restores
    db.set_meta(_SETTING, json.dumps(last))


def _last(db: Database) -> _LastImport | None:
    last: _LastImport | None = json.loads(db.meta(_SETTING) or "null")
    return last


def undo_last_import(ws: Workspace) -> Undone:
    newest = _last(ws.store)
    if not newest:
        raise PmError("NOT_FOUND", "there is no import to undo. Only the last one can be undone.")
    # One import may have written to the project's store and to the global one.
    lasts = {db: _last(db) for db in ws.stores()}
    parts = {db: last for db, last in lasts.items() if last and last["run"] == newest["run"]}
    if any(last["restores"] for last in parts.values()):
        raise invalid(
            "the last import restored an export. Undoing it would retire those memories for the "
            "whole team, so it is not done. Retire those that you do not want with `pm forget`."
        )
    counts: Counter[str] = Counter()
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
    content = {"key": before.key, "content": before.content, "anchors": before.anchors}
    writer.append(now.kind, [id], visibility, "edit", content, source)
    if now.status != before.status:
        standing: Json = {"status": before.status}
        if before.successors:
            standing["by"] = before.successors[0]
        action = ACTION_FOR[before.status]
        writer.append(now.kind, [id], visibility, action, standing, {"kind": "import"})
    return "reverted"
