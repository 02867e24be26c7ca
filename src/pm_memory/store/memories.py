"""Reading memories."""

import json
from collections.abc import Iterable
from typing import Any

from pm_memory.base import paths
from pm_memory.base.memory import Record
from pm_memory.base.memory_types import TYPES
from pm_memory.store.db import LIST, Database, listed

# Conditions on `memories m`. The table also holds the graph's entities, for search.
IS_MEMORY = f"m.type IN ({', '.join(map(repr, TYPES))})"
ACTIVE = "m.status = 'current' AND m.in_project = 1"
_SOURCE = f"$[{Record._fields.index('source')}]"
_SOURCE_KIND = f"coalesce(json_extract(m.data, '{_SOURCE}.kind'), '')"
_SOURCE_BRANCH = f"json_extract(m.data, '{_SOURCE}.branch')"
# Who first wrote a memory, as `Record.origin` has it.
AUTHOR = (
    f"coalesce(json_extract(m.data, '{_SOURCE}.created.author'), "
    f"json_extract(m.data, '{_SOURCE}.author'))"
)


def field(name: str) -> str:
    """SQL for one field of the content of `memories m`."""
    return f"json_extract(m.data, '$[1].{name}')"


def select(db: Database, clause: str, *params: Any) -> list[Record]:
    rows = db.execute(f"SELECT m.data, m.status, m.rivals FROM memories m {clause}", params)
    return [_record(*row) for row in rows]


def _record(data: str, status: str, rivals: str | None) -> Record:
    record = Record(*json.loads(data))
    conflicts = (*record.conflicts, *(json.loads(rivals) if rivals else ()))
    if status != record.status:  # decided by a contest between successors: see successions.py
        winner = conflicts[-1] if status == "superseded" and rivals else None
        record = record._replace(status=status, superseded_by=winner)
    return record._replace(conflicts=conflicts)


def get(db: Database, id: str) -> Record | None:
    """A memory by its id or by an alias."""
    found = select(db, "JOIN aliases a ON a.id = m.id WHERE a.alias = ?", id)
    return found[0] if found else None


def by_entries(db: Database, entries: Iterable[int]) -> dict[int, Record]:
    query = f"SELECT entry, data, status, rivals FROM memories WHERE entry IN {LIST}"
    return {entry: _record(*row) for entry, *row in db.execute(query, (listed(entries),))}


def starting_with(db: Database, prefix: str) -> list[Record]:
    return select(db, "WHERE m.id >= ? AND m.id < ? LIMIT 2", prefix, prefix + "~")


def of_type(db: Database, type: str, limit: int) -> list[Record]:
    """The project's current memories of one type: the weightiest, then the newest, first."""
    order = "ORDER BY m.weight DESC, m.updated_at DESC, m.rowid DESC LIMIT ?"
    return select(db, f"WHERE {ACTIVE} AND m.type = ? {order}", type, limit)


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
    return int(
        db.value(
            f"SELECT count(*) FROM memories m WHERE {ACTIVE} AND m.type = 'verified_command' "
            f"AND instr({field('command')} || ' ', ?) = 1 "
            f"AND coalesce({field('folder')}, '') = ?",
            f"{words} ",
            folder,
        )
    )


def summaries_on(db: Database, branch: str | None, since: str, limit: int) -> list[Record]:
    """The task summaries that were saved on a branch since a time, newest first."""
    clause = (
        f"WHERE {ACTIVE} AND m.type = 'task_summary' AND m.updated_at >= ? "
        f"AND {_SOURCE_BRANCH} IS ? ORDER BY m.updated_at DESC, m.rowid DESC LIMIT ?"
    )
    return select(db, clause, since, branch, limit)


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
    query = f"SELECT type, count(*) FROM memories m WHERE status = 'current' AND {IS_MEMORY} "
    return dict(db.execute(query + "GROUP BY type").fetchall())
