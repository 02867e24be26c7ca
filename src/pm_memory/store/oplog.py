"""The log's table: a set of operations that only grows, apart from erased payloads."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log.ops import PURGE, Op, dumps, from_json


def select(db: Database, clause: str = "ORDER BY seq", *params: Any) -> Iterator[Op]:
    rows = db.execute(f"SELECT envelope, payload, altered FROM ops {clause}", params)
    for envelope, payload, altered in rows:
        op = from_json(json.loads(envelope))
        yield op._replace(payload=payload and json.loads(payload), altered=bool(altered))


def about(db: Database, ids: Iterable[str]) -> list[Op]:
    clause = f"WHERE seq IN (SELECT seq FROM op_targets WHERE target IN {LIST}) ORDER BY seq"
    return list(select(db, clause, listed(ids)))


def is_whole(db: Database, op_id: str) -> bool:
    """Whether the log already has this operation with its payload."""
    return bool(db.value("SELECT payload IS NOT NULL FROM ops WHERE id = ?", op_id))


def is_purged(db: Database, id: str) -> bool:
    return bool(db.value("SELECT 1 FROM purged WHERE id = ?", id))


def differs(db: Database, op: Op) -> bool:
    """Whether the log has another payload under this id, and redaction does not explain it."""
    stored = db.value("SELECT payload FROM ops WHERE id = ? AND NOT altered", op.id)
    return bool(stored and op.payload and not op.altered and json.loads(stored) != op.payload)


def add(db: Database, op: Op) -> Op | None:
    """Add an operation and return it as stored, or None if it brings nothing new."""
    targets = listed(op.targets)
    purged = db.value(f"SELECT count(*) FROM purged WHERE id IN {LIST}", targets)
    if op.kind != PURGE and purged:
        op = op._replace(payload=None, altered=False)
    payload = None if op.payload is None else dumps(op.payload)
    known = db.execute("SELECT seq, payload IS NULL FROM ops WHERE id = ?", (op.id,)).fetchone()
    if known:
        if not known[1] or payload is None:
            return None
        # An envelope came ahead of its payload.
        update = "UPDATE ops SET payload = ?, altered = ? WHERE seq = ?"
        db.execute(update, (payload, op.altered, known[0]))
        _count_rewrite(db)
        return op
    seq = db.execute(
        "INSERT INTO ops VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (op.id, op.kind, op.visibility, op.altered, dumps(op.envelope()), payload),
    ).lastrowid
    db.executemany("INSERT INTO op_targets VALUES (?, ?)", [(id, seq) for id in set(op.targets)])
    if op.kind == PURGE or 0 < purged < len(set(op.targets)):
        _erase(db, listed(_linked(db, op.targets)))
    return op


def rewrites(db: Database) -> int:
    """A number that grows whenever a payload is erased or filled in, which `seq` does not show."""
    return int(db.meta("rewrites") or 0)


def _count_rewrite(db: Database) -> None:
    db.set_meta("rewrites", rewrites(db) + 1)


def _linked(db: Database, ids: Iterable[str]) -> set[str]:
    """`ids` and all that any operation made one item with them.

    A purge covers them all, even those that its author had not heard of. Otherwise the other half
    of a merged item would lose its later operations, and come back as it once was.
    """
    reached: set[str] = set()
    pending = set(ids)
    while pending:
        reached |= pending
        pending = {target for op in about(db, pending) for target in op.targets} - reached
    return reached


def _erase(db: Database, targets: str) -> None:
    db.execute("INSERT OR IGNORE INTO purged SELECT value FROM json_each(?)", (targets,))
    erased = db.execute(
        "UPDATE ops SET payload = NULL, altered = 0 WHERE kind != ? AND payload IS NOT NULL "
        f"AND seq IN (SELECT seq FROM op_targets WHERE target IN {LIST})",
        (PURGE, targets),
    ).rowcount
    db.execute(f"UPDATE requests SET result = NULL WHERE item IN {LIST}", (targets,))
    if erased:
        _count_rewrite(db)
        db.set_meta("traces", 1)  # until the erased text is gone from every file: see traces.py
