"""The log's table: a set of operations that only grows, apart from purges and expiry."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log import PURGE, Op, dumps, from_json

# The `meta` flag that stays set from a purge until its text has left every file: see purge.py.
PURGE_UNFINISHED = "traces"
GLOBAL_PURGES = "purged.jsonl"  # a fingerprint of each purge from the global store
PURGES_APPLIED = "global purges applied"  # in `meta`: how many bytes of that file
WITH_IDS = f"WHERE id IN {LIST} ORDER BY seq"

# An operation as one JSON text, joined from its columns so that nothing is parsed twice.
_AS_JSON = (
    "substr(envelope, 1, length(envelope) - 1) || ',\"payload\":' || coalesce(payload, 'null') "
    "|| iif(altered, ',\"altered\":true}', '}')"
)


def select(db: Database, clause: str = "ORDER BY seq", *params: Any) -> Iterator[Op]:
    return (from_json(json.loads(text)) for text in as_json_texts(db, clause, *params))


def as_json_texts(db: Database, clause: str = "ORDER BY seq", *params: Any) -> Iterator[str]:
    """Each operation as an export or the mirror holds it."""
    return (row[0] for row in db.execute(f"SELECT {_AS_JSON} FROM ops {clause}", params))


def about(db: Database, ids: Iterable[str]) -> list[Op]:
    clause = f"WHERE seq IN (SELECT seq FROM op_targets WHERE target IN {LIST}) ORDER BY seq"
    return list(select(db, clause, listed(ids)))


def with_ids(db: Database, op_ids: Iterable[str]) -> list[Op]:
    return list(select(db, WITH_IDS, listed(op_ids)))


def last_seq(db: Database) -> int:
    """The number of the operation that came into this store last, or 0."""
    return int(db.value("SELECT max(seq) FROM ops") or 0)


def last_team_seq(db: Database) -> int:
    query = "SELECT seq FROM ops WHERE visibility = 'team' ORDER BY seq DESC LIMIT 1"
    return int(db.value(query) or 0)


def targets_after(db: Database, seq: int) -> list[str]:
    """The ids that the operations after number `seq` are about, in the order of their arrival."""
    query = "SELECT t.value FROM ops, json_each(envelope, '$.targets') t WHERE seq > ? ORDER BY seq"
    return list(dict.fromkeys(db.column(query, seq)))


def between(db: Database, first_id: str, last_id: str) -> Iterator[Op]:
    """Two operations, and those that were added between them."""
    seq = "(SELECT seq FROM ops WHERE id = ?)"
    return select(db, f"WHERE seq BETWEEN {seq} AND {seq} ORDER BY seq", first_id, last_id)


def payloads_holding(db: Database, *texts: str) -> Iterator[tuple[str, Any]]:
    """The payloads of memories whose JSON holds any of `texts`, each with its memory's id."""
    holds = " OR ".join("instr(payload, ?)" for _ in texts)
    query = (
        "SELECT json_extract(envelope, '$.targets[0]'), payload FROM ops "
        f"WHERE kind = 'memory' AND ({holds}) ORDER BY seq"
    )
    for id, payload in db.execute(query, texts):
        yield id, json.loads(payload)


def any_was_sent(db: Database, ops: Iterable[Op]) -> bool:
    """Whether a remote is known to hold any of these."""
    query = f"SELECT 1 FROM ops JOIN sync_holdings USING (seq) WHERE id IN {LIST}"
    return bool(db.value(query, listed(op.id for op in ops)))


def delete(db: Database, ids: Iterable[str]) -> None:
    """Remove private items without a trace. No other store has them, so no tombstone is needed."""
    query = f"DELETE FROM op_targets WHERE target IN {LIST} RETURNING seq"
    db.execute(f"DELETE FROM ops WHERE seq IN {LIST}", (listed(db.column(query, listed(ids))),))


def is_purged(db: Database, id: str) -> bool:
    return bool(db.value("SELECT 1 FROM purged WHERE id = ?", id))


def has_payload(db: Database, op_id: str) -> bool | None:
    """None if the log lacks the operation. False if it was erased, or is yet to come."""
    found = db.value("SELECT payload IS NOT NULL FROM ops WHERE id = ?", op_id)
    return None if found is None else bool(found)


def visibility_of(db: Database, id: str) -> str | None:
    """All operations of an item have one visibility, so any of them tells."""
    query = "SELECT visibility FROM op_targets JOIN ops USING (seq) WHERE target = ?"
    return db.value(query, id) or None


def add(db: Database, op: Op, *, is_known: bool) -> Op | None:
    """Add an operation, or a known one's payload. Returns it as stored, if anything was new."""
    targets = set(op.targets)
    purged = {target for target in targets if is_purged(db, target)}
    if purged and op.kind != PURGE:
        op = op._replace(payload=None, altered=False)
    payload = None if op.payload is None else dumps(op.payload)
    if is_known:  # the envelope came ahead of its payload
        if payload is None:
            return None
        update = "UPDATE ops SET payload = ?, altered = ? WHERE id = ?"
        db.execute(update, (payload, op.altered, op.id))
        db.set_meta("rewrites", rewrites(db) + 1)
        return op
    row = (op.id, op.kind, op.visibility, int(op.altered), dumps(op.envelope()), payload)
    seq = db.execute("INSERT INTO ops VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
    for target in targets:
        db.execute("INSERT INTO op_targets VALUES (?, ?)", (target, seq))
    if op.kind == PURGE or (purged and purged != targets):
        _erase(db, targets)
    return op


def rewrites(db: Database) -> int:
    """A number that grows whenever a payload is erased or filled in, which `seq` does not show."""
    return int(db.meta("rewrites") or 0)


def erased_since_fetch(db: Database) -> bool:
    """Whether what sync has fetched through git may hold text that the log no longer does."""
    return rewrites(db) != (db.meta("sync_cleaned") or 0)


def is_behind(db: Database) -> bool:
    """Whether some operations have not been folded yet: see `state.postpone_refresh`."""
    return db.meta("folded_up_to") is not None


def has_unfinished_work(db: Database) -> bool:
    return bool(db.meta(PURGE_UNFINISHED)) or erased_since_fetch(db) or is_behind(db)


def _erase(db: Database, pending: set[str]) -> None:
    """These items, and all that any operation made one item with them.

    A purge covers even those that its author had not heard of. Otherwise the other half of a
    merged item would lose its later operations, and come back as it once was.
    """
    reached: set[str] = set()
    while pending:
        reached |= pending
        pending = {target for op in about(db, pending) for target in op.targets} - reached
    targets = listed(reached)
    db.execute("INSERT OR IGNORE INTO purged SELECT value FROM json_each(?)", (targets,))
    erased = db.execute(
        "UPDATE ops SET payload = NULL, altered = 0 WHERE kind != ? AND payload IS NOT NULL "
        f"AND seq IN (SELECT seq FROM op_targets WHERE target IN {LIST})",
        (PURGE, targets),
    ).rowcount
    db.execute(f"UPDATE requests SET result = NULL WHERE item IN {LIST}", (targets,))
    if erased:
        db.set_meta("rewrites", rewrites(db) + 1)
        db.set_meta(PURGE_UNFINISHED, 1)
