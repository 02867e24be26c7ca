"""What earlier imports saved, read back from the log.

The log still knows after a person has edited or renamed an imported memory. So a second run can
tell a source that changed from a memory that did, and leaves the person's work alone.
"""

from typing import Any, NamedTuple

from pm_memory.model import Json, Record, digest
from pm_memory.store import oplog, state
from pm_memory.store.db import Database

SEPARATOR = "/"  # between the names of ADRs, since no file name holds it
# In the source of an operation that undoes an import: the time at which that import began.
UNDOES = "undoesImportAt"


class Imported(NamedTuple):
    key: str  # the identity that it had when it was imported
    id: str
    digest: str
    place: tuple[str, str]  # the source's origin and path
    line: int
    summary: str
    status: str  # what the source said of it
    supersedes: tuple[str, ...]  # other ADRs, which may not have been imported yet
    superseded_by: tuple[str, ...]


def fingerprint(*parts: Any) -> str:
    return digest(parts)[:12]


def imported(db: Database) -> list[Imported]:
    """Every imported revision that has not been undone, oldest first."""
    revisions: list[tuple[str, Imported]] = []  # each with its time
    undone: dict[str, list[tuple[str, int]]] = {}  # by id: since when, and up to which revision
    for id, payload in oplog.payloads_holding(db, '"digest":', f'"{UNDOES}":'):
        source = payload.get("source", {})
        if UNDOES in source:
            undone.setdefault(id, []).append((str(source[UNDOES]), len(revisions)))
        if source.get("kind") == "import" and payload.get("key") and source.get("digest"):
            revisions.append((payload["at"], _row(id, payload, source)))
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


def _row(id: str, payload: Json, source: Json) -> Imported:
    return Imported(
        key=payload["key"],
        id=id,
        digest=str(source["digest"]),
        place=(str(source.get("origin", "")), source.get("path", "")),
        line=source["line"] if isinstance(source.get("line"), int) else 0,
        summary=str(payload.get("content", {}).get("summary", "")),
        status=str(source.get("status") or "current"),
        supersedes=_names(source.get("supersedes")),
        superseded_by=_names(source.get("supersededBy")),
    )


def _names(joined: object) -> tuple[str, ...]:
    if not isinstance(joined, str):
        return ()
    return tuple(joined.split(SEPARATOR))
