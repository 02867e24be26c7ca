"""Reading memories."""

import json
import time
from collections.abc import Iterable
from typing import Any, cast

from pm_memory.base import paths
from pm_memory.memory_types import COMMAND, TASK_SUMMARY, TYPES
from pm_memory.model import Json, Record, Status
from pm_memory.store import oplog
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log import timestamp

GUARD_MODES = ("ask", "deny", "off")
SUMMARY_SECONDS = 30 * 86400  # for which an automatic summary is kept
# Conditions on `memories m`. The table also holds the graph's entities, for search.
IS_MEMORY = f"m.type IN ({', '.join(map(repr, TYPES))})"
# A memory that was ended on a branch is current in the checkouts that lack that work. `IN` comes
# first so that the indexes on `status` serve. `has_ended_here` only looks in `db.ended_here`.
ENDED_ON_A_BRANCH = "ended on a branch"
CURRENT = (
    f"m.status IN ('current', '{ENDED_ON_A_BRANCH}') "
    "AND (m.status = 'current' OR NOT has_ended_here(m.id))"
)
ACTIVE = f"{CURRENT} AND m.in_project = 1"
# `m.data` is a Record, as a JSON object.
CONTENT = "json_extract(m.data, '$.content')"
# As the memory's own operations give it, before a contest between successors is decided.
OWN_STATUS = "json_extract(data, '$.status')"
STATUS = (
    f"CASE WHEN m.status != '{ENDED_ON_A_BRANCH}' THEN m.status "
    "WHEN NOT has_ended_here(m.id) THEN 'current' "
    f"ELSE json_extract(m.data, '$.status') END"
)
NOT_AUTOMATIC = f"(m.type != '{TASK_SUMMARY.name}' OR m.weight > 0)"
_SOURCE_KIND = "coalesce(json_extract(m.data, '$.source.kind'), '')"
NOT_CAPTURED = f"{_SOURCE_KIND} != 'hook'"
# Who first wrote a memory, as `Record.origin` has it.
AUTHOR = (
    "coalesce(json_extract(m.data, '$.source.created.author'), "
    "json_extract(m.data, '$.source.author'))"
)


def field(name: str) -> str:
    """SQL for one field of the content of `memories m`."""
    return f"json_extract(m.data, '$.content.{name}')"


def select(db: Database, clause: str, *params: Any) -> list[Record]:
    rows = db.execute(f"SELECT m.data, m.status, m.rivals FROM memories m {clause}", params)
    return [_record(db, *row) for row in rows]


def any_ended_on_a_branch(db: Database) -> bool:
    return bool(db.value(f"SELECT 1 FROM memories WHERE status = '{ENDED_ON_A_BRANCH}' LIMIT 1"))


def endings(db: Database) -> dict[str, list[Json]]:
    query = "SELECT id, json_extract(data, '$.endings') FROM memories WHERE status = ?"
    return {id: json.loads(text) for id, text in db.execute(query, (ENDED_ON_A_BRANCH,))}


def _record(db: Database, data: str, status: str, rivals: str | None) -> Record:
    record = Record.from_stored(data)
    if status == ENDED_ON_A_BRANCH:
        successor = db.ended_here.get(record.id, {}).get("by")
        status = "superseded" if successor else "retired"
        if record.id not in db.ended_here:
            status = "current"
        record = record._replace(status=cast(Status, status), superseded_by=successor)
    conflicts = (*record.conflicts, *(json.loads(rivals) if rivals else ()))
    if status != record.status:  # decided by a contest between successors: see memory_rows.py
        winner = conflicts[-1] if status == "superseded" and rivals else None
        record = record._replace(status=cast(Status, status), superseded_by=winner)
    return record._replace(conflicts=conflicts)


def get(db: Database, id: str) -> Record | None:
    """A memory by its id or by an alias."""
    found = select(db, "JOIN aliases a ON a.id = m.id WHERE a.alias = ?", id)
    return found[0] if found else None


def by_entries(db: Database, entries: Iterable[int]) -> dict[int, Record]:
    query = f"SELECT entry, data, status, rivals FROM memories WHERE entry IN {LIST}"
    return {entry: _record(db, *row) for entry, *row in db.execute(query, (listed(entries),))}


def ids_by_entry(db: Database, entries: Iterable[int]) -> dict[int, str]:
    query = f"SELECT entry, id FROM memories WHERE entry IN {LIST}"
    return dict(db.execute(query, (listed(entries),)).fetchall())


def active_among(db: Database, ids: Iterable[str], types: Iterable[str]) -> list[str]:
    """Those of `ids` that are current and of one of `types`: the weightiest and newest first."""
    return db.column(
        "SELECT m.id FROM json_each(?) j CROSS JOIN memories m ON m.id = j.value "
        f"WHERE {ACTIVE} AND m.type IN {LIST} "
        "ORDER BY m.standing DESC, m.weight DESC, m.line, m.updated_at DESC",
        listed(ids),
        listed(types),
    )


def superseded_by(db: Database, id: str) -> list[Record]:
    ended = f"m.status IN ('superseded', '{ENDED_ON_A_BRANCH}')"
    found = select(db, f"WHERE {ended} AND json_extract(m.data, '$.superseded_by') = ?", id)
    return [record for record in found if record.status == "superseded"]


def starting_with(db: Database, prefix: str) -> list[Record]:
    return select(db, "WHERE m.id >= ? AND m.id < ? LIMIT 2", prefix, prefix + "~")


def of_type(db: Database, type: str, limit: int) -> list[Record]:
    """The project's current memories of one type: the weightiest, then the newest, first."""
    order = "ORDER BY m.weight DESC, m.updated_at DESC, m.rowid DESC LIMIT ?"
    return select(db, f"WHERE {ACTIVE} AND m.type = ? {order}", type, limit)


def standing(db: Database, limit: int) -> list[Record]:
    """Pinned memories, then high-severity constraints."""
    # The `+` keeps SQLite on the small index of these, and off the one of all current memories.
    where = f"WHERE m.standing AND +{ACTIVE}"
    return select(db, f"{where} ORDER BY m.standing DESC, m.updated_at DESC LIMIT ?", limit)


def check_patterns(
    db: Database, name: str, *, on_any_branch: bool = False
) -> list[tuple[str, str, bool]]:
    """Each pattern in one list of a current rule's check, its id, and whether it names files."""
    status = f"m.status IN ('current', '{ENDED_ON_A_BRANCH}')" if on_any_branch else ACTIVE
    # `IS TRUE` keeps SQLite on the small index of the rules with a check.
    query = (
        f"SELECT m.id, p.value, {field('files')} IS NOT NULL "
        f"FROM memories m, json_each({field('check')}, '$.{name}') p "
        f"WHERE {field('check')} IS NOT NULL AND ({status}) IS TRUE AND p.type = 'text'"
    )
    return db.execute(query).fetchall()


def entry_count(stores: list[Database]) -> int:
    return sum(db.value("SELECT entries FROM entry_totals") for db in stores)


def last_change(db: Database) -> int:
    """A mark for `stored_since`: the last operation that the tables show."""
    folded = db.meta("folded_up_to")
    return oplog.last_seq(db) if folded is None else int(folded)


def stored_since(db: Database, mark: int, limit: int) -> list[Record]:
    """The current memories that were saved, edited, restored or pinned since, here or elsewhere."""
    changed = (
        "SELECT value FROM ops, json_each(envelope, '$.targets') WHERE seq > ? "
        "AND json_extract(payload, '$.action') != 'confirm'"
    )
    clause = f"WHERE m.id IN ({changed}) AND +{ACTIVE} AND +{IS_MEMORY}"
    return select(db, f"{clause} ORDER BY +m.entry DESC LIMIT ?", mark, limit)


def saved_since(db: Database, time: str, limit: int) -> list[Record]:
    """What a person or an agent has saved or changed since then, newest first."""
    clause = (
        f"WHERE {ACTIVE} AND {IS_MEMORY} AND m.updated_at >= ? "
        f"AND {_SOURCE_KIND} NOT IN ('hook', 'import') "
        "ORDER BY m.updated_at DESC, m.rowid DESC LIMIT ?"
    )
    return select(db, clause, time, limit)


def commands_starting_with(db: Database, words: str, folder: str) -> int:
    """How many current commands of one folder begin with these words."""
    query = (
        f"SELECT count(*) FROM memories m WHERE {ACTIVE} AND m.type = '{COMMAND.name}' "
        f"AND instr({field('command')} || ' ', ?) = 1 AND coalesce({field('folder')}, '') = ?"
    )
    return int(db.value(query, f"{words} ", folder))


def expired_summaries(db: Database) -> list[str]:
    """The ids of the old automatic summaries that nobody has pinned or edited."""
    return db.column(
        f"SELECT id FROM memories m WHERE m.type = '{TASK_SUMMARY.name}' AND m.updated_at < ? "
        f"AND NOT {NOT_AUTOMATIC} AND NOT m.standing AND NOT EXISTS ("
        "SELECT 1 FROM op_targets JOIN ops USING (seq) WHERE target = m.id "
        "AND json_extract(payload, '$.content') IS NOT NULL "
        "AND json_extract(payload, '$.source.kind') IS NOT 'hook')",
        timestamp(time.time() - SUMMARY_SECONDS),
    )


def summaries(db: Database, where: str, value: str | None, since: str, limit: int) -> list[Record]:
    """The task summaries since a time, newest first, that were saved on a `branch` or `commit`."""
    # `IS TRUE` leaves SQLite only the index by time. INDEXED BY would fail in the team's view.
    clause = (
        f"WHERE ({ACTIVE}) IS TRUE AND m.type = '{TASK_SUMMARY.name}' "
        "AND m.updated_at >= ? "
        f"AND json_extract(m.data, '$.source.{where}') IS ? "
        # In the log's order, since a clock may have been wrong.
        "ORDER BY (SELECT max(seq) FROM op_targets WHERE target = m.id) DESC LIMIT ?"
    )
    return select(db, clause, since, value, limit)


def covering(db: Database, path: str) -> dict[str, str]:
    """The ids of the memories whose files cover `path`, each with its closest pattern."""
    rows = db.execute(
        f"SELECT id, pattern FROM memory_files WHERE prefix IN {LIST} ORDER BY length(prefix)",
        (listed(paths.prefixes(path)),),
    ).fetchall()
    matching = {pattern for pattern in {row[1] for row in rows} if paths.covers(pattern, path)}
    return {id: pattern for id, pattern in rows if pattern in matching}


def counts(db: Database) -> dict[str, int]:
    """How many current memories there are of each type."""
    query = f"SELECT type, count(*) FROM memories m WHERE {CURRENT} AND {IS_MEMORY} "
    return dict(db.execute(query + "GROUP BY type").fetchall())


def guard_modes(db: Database) -> dict[str, str]:
    """The guards in force, by their memories' ids."""
    query = "SELECT a.id, g.mode FROM guards g JOIN aliases a ON a.alias = g.memory"
    return dict(db.execute(query).fetchall())
