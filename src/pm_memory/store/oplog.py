"""The log's table: a set of operations that only grows, apart from purges and expiry."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log import PURGE, Op, dumps, from_json

# The `meta` flag that stays set from a purge until its text has left every file: see purge.py.
PURGE_UNFINISHED = "traces"
GLOBAL_PURGES = "purged.jsonl"  # a fingerprint of each purge from the global store
PURGES_APPLIED = "global purges applied"  # in `meta`: how many bytes of that file

# An operation as one JSON text, joined from its columns so that nothing is parsed twice.
_AS_JSON = (
    "substr(envelope, 1, length(envelope) - 1) || ',\"payload\":' || coalesce(payload, 'null') "
    "|| iif(altered, ',\"altered\":true}', '}')"
)


class Lookup(NamedTuple):
    """What the log knows of an operation's id and of its items."""

    is_known: bool
    is_whole: bool  # known, and with its payload
    purged_targets: int
    other_visibility: str | None  # of an item, if it is not the operation's own


def select(db: Database, clause: str = "ORDER BY seq", *params: Any) -> Iterator[Op]:
    return (from_json(json.loads(text)) for text in as_json_texts(db, clause, *params))


def as_json_texts(db: Database, clause: str = "ORDER BY seq", *params: Any) -> Iterator[str]:
    """Each operation as an export or the mirror holds it."""
    return (row[0] for row in db.execute(f"SELECT {_AS_JSON} FROM ops {clause}", params))


def about(db: Database, ids: Iterable[str]) -> list[Op]:
    clause = f"WHERE seq IN (SELECT seq FROM op_targets WHERE target IN {LIST}) ORDER BY seq"
    return list(select(db, clause, listed(ids)))


def with_ids(db: Database, op_ids: Iterable[str]) -> list[Op]:
    return list(select(db, f"WHERE id IN {LIST} ORDER BY seq", listed(op_ids)))


def texts_of(db: Database, op_ids: Iterable[str]) -> list[str]:
    return list(as_json_texts(db, f"WHERE id IN {LIST} ORDER BY seq", listed(op_ids)))


def count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM ops"))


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


def is_erased(db: Database, op_id: str) -> bool:
    """Whether the log has this operation, but without a payload."""
    return bool(db.value("SELECT payload IS NULL FROM ops WHERE id = ?", op_id))


def is_purged(db: Database, id: str) -> bool:
    return bool(db.value("SELECT 1 FROM purged WHERE id = ?", id))


def differs(db: Database, op: Op) -> bool:
    """Whether the log has another payload under this id, and redaction does not explain it."""
    stored = db.value("SELECT payload FROM ops WHERE id = ? AND NOT altered", op.id)
    if not stored or not op.payload or op.altered:
        return False
    return bool(json.loads(stored) != op.payload)


def look_up(db: Database, op: Op) -> Lookup:
    """One query for each target, since a first sync asks about every operation."""
    # All operations of an item have one visibility, so any of them tells.
    query = """SELECT
        (SELECT payload IS NOT NULL FROM ops WHERE id = ?),
        EXISTS (SELECT 1 FROM purged WHERE id = ?),
        (SELECT visibility FROM op_targets JOIN ops USING (seq) WHERE target = ?)"""
    has_payload, purged_targets, other_visibility = None, 0, None
    for target in set(op.targets) or [""]:
        has_payload, is_purged, visibility = db.execute(query, (op.id, target, target)).fetchone()
        purged_targets += is_purged
        if visibility not in (None, op.visibility):
            other_visibility = visibility
    return Lookup(has_payload is not None, bool(has_payload), purged_targets, other_visibility)


def add(db: Database, op: Op, found: Lookup) -> Op | None:
    """Add an operation and return it as stored, or None if it brings nothing new."""
    if found.purged_targets and op.kind != PURGE:
        op = op._replace(payload=None, altered=False)
    payload = None
    if op.payload is not None:
        payload = dumps(op.payload)
    if found.is_known:
        if payload is None or found.is_whole:
            return None
        # The envelope came ahead of its payload.
        update = "UPDATE ops SET payload = ?, altered = ? WHERE id = ?"
        db.execute(update, (payload, op.altered, op.id))
        _count_rewrite(db)
        return op
    seq = db.execute(
        "INSERT INTO ops VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (op.id, op.kind, op.visibility, int(op.altered), dumps(op.envelope()), payload),
    ).lastrowid
    targets = set(op.targets)
    for target in targets:
        db.execute("INSERT INTO op_targets VALUES (?, ?)", (target, seq))
    links_to_purged_item = 0 < found.purged_targets < len(targets)
    if op.kind == PURGE or links_to_purged_item:
        _erase(db, listed(_linked(db, op.targets)))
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
        db.set_meta(PURGE_UNFINISHED, 1)
