"""The memories that are tied to a file, under its present name or an earlier one."""

import sqlite3
from contextlib import suppress
from os.path import exists, isfile  # pathlib's raise on a name that is too long

from pm_memory.base import paths
from pm_memory.base.memory import Record
from pm_memory.base.memory_types import TYPES
from pm_memory.core.freshness import tree
from pm_memory.core.freshness.check import FreshnessChecker
from pm_memory.store import memories
from pm_memory.store.db import LIST, listed
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace

_MAX_FOLLOWED = 200


def tied_to(
    ws: Workspace, files: list[str], types: tuple[str, ...] = tuple(TYPES), limit: int = 200
) -> list[Record]:
    """Current memories about any of `files`: standing rules first, then the most specific."""
    closeness: dict[str, int] = {}
    for path in files:
        for id, pattern in ids_tied_to(ws, path).items():
            closeness[id] = max(closeness.get(id, 0), len(paths.fixed_prefix(pattern)))
    rows = ws.store.execute(
        "SELECT m.id, m.standing, m.weight, m.updated_at FROM json_each(?) j "
        f"CROSS JOIN memories m ON m.id = j.value WHERE {memories.ACTIVE} AND m.type IN {LIST}",
        (listed(closeness), listed(types)),
    ).fetchall()
    rows.sort(key=lambda row: (row[1], closeness[row[0]], *row[2:]), reverse=True)
    return [record for row in rows[:limit] if (record := memories.get(ws.store, row[0]))]


def ids_tied_to(ws: Workspace, path: str) -> dict[str, str]:
    """The ids of memories of any status that name `path`, each with the pattern that does."""
    found: dict[str, str] = {}
    for name in [*_earlier_names(ws, path), path]:
        found |= memories.covering(ws.store, name)
    if not isfile(ws.project.root / path):  # a folder or glob: whatever lies under it
        fixed = paths.fixed_prefix(path)
        query = "SELECT id, pattern FROM memory_files WHERE prefix >= ? AND prefix < ?"
        rows = ws.store.execute(query, (fixed, fixed + "\U0010ffff"))
        found |= {id: pattern for id, pattern in rows if paths.covers(path, pattern)}
    return found


def _earlier_names(ws: Workspace, path: str) -> list[str]:
    names = []
    with suppress(sqlite3.Error, OSError):
        query = f"SELECT new, old FROM moves WHERE new IN {LIST}"
        moves = local(ws).execute(query, (listed(paths.prefixes(path)),))
        names = [old + path[len(new) :] for new, old in moves]
    if data := tree.read(ws.project.root, path):
        query = "SELECT DISTINCT pattern FROM memory_files WHERE hash = ? LIMIT 20"
        names += ws.store.column(query, tree.blob_hash(data))
    return [name for name in names if not exists(ws.project.root / name)]


def notice_moves(ws: Workspace) -> None:
    """Ask git about anchored files that are missing, so that `tied_to` knows their new names."""
    query = "SELECT prefix, min(id) FROM memory_files WHERE prefix != '' GROUP BY prefix"
    root = ws.project.root
    missing = [id for prefix, id in ws.store.execute(query) if not exists(root / prefix)]
    checker = FreshnessChecker(ws)
    for id in missing[:_MAX_FOLLOWED]:
        if record := memories.get(ws.store, id):
            checker.current_files(record)
