"""The memories that are tied to a file, under any of its names, and those that an edit changed."""

import sqlite3
from contextlib import suppress
from os.path import exists, isfile  # pathlib's raise on a name that is too long
from typing import TYPE_CHECKING

from pm_memory.base import paths
from pm_memory.clients.events import Event, ToolCall
from pm_memory.freshness import tree
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memory_types import LASTING, TYPES
from pm_memory.model import Record
from pm_memory.store import answers, memories
from pm_memory.store.db import LIST, listed
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.freshness.tracking import Traced

_MAX_FOLLOWED = 200
_MAX_CONSIDERED = 50
_MAX_ASKED = 3


def tied_to(
    ws: Workspace, files: list[str], types: tuple[str, ...] = tuple(TYPES), limit: int = 200
) -> list[Record]:
    """Current memories about any of `files`: pins and severe rules, then the most specific."""
    closeness: dict[str, int] = {}
    for path in files:
        for id, pattern in ids_tied_to(ws, path).items():
            closeness[id] = max(closeness.get(id, 0), len(paths.fixed_prefix(pattern)))
    rows = ws.store.execute(
        "SELECT m.id, m.standing, m.weight, m.updated_at FROM json_each(?) j "
        f"CROSS JOIN memories m ON m.id = j.value WHERE {memories.ACTIVE} AND m.type IN {LIST}",
        (listed(closeness), listed(types)),
    )
    order = {id: (standing, closeness[id], weight, at) for id, standing, weight, at in rows}
    best = sorted(order, key=lambda id: order[id], reverse=True)[:limit]
    return list(filter(None, (memories.get(ws.store, id) for id in best)))


def ids_tied_to(ws: Workspace, path: str) -> dict[str, str]:
    """The ids of memories of any status that name `path`, each with the pattern that does."""
    found = dict.fromkeys(answers.recall(ws, ["arrived in", path]) or (), path)
    for name in [*_earlier_names(ws, path), path]:
        found |= memories.covering(ws.store, name)
    if isfile(ws.project.root / path):
        return found
    # A folder or glob: whatever lies under it, and the earlier names of what has moved there.
    moved = []
    with suppress(sqlite3.Error, OSError):
        moves = local(ws).execute("SELECT * FROM moves WHERE new >= ? AND new < ?", _under(path))
        moved = [old for new, old in moves if paths.covers(path, new)]
    query = "SELECT id, pattern FROM memory_files WHERE prefix >= ? AND prefix < ?"
    for name in [*(old for old in moved if not exists(ws.project.root / old)), path]:
        rows = ws.store.execute(query, _under(name))
        found |= {id: pattern for id, pattern in rows if paths.covers(name, pattern)}
    return found


def _under(pattern: str) -> tuple[str, str]:
    """The range of the paths that start as it does."""
    return paths.fixed_prefix(pattern), paths.fixed_prefix(pattern) + "\U0010ffff"


def _earlier_names(ws: Workspace, path: str) -> list[str]:
    root = ws.project.root
    data = tree.read(root, path)
    if data:  # it may have just been moved here, or be a twin of a file that was deleted
        query = "SELECT pattern, min(id) FROM memory_files WHERE hash = ? GROUP BY 1 LIMIT 20"
        rows = ws.store.execute(query, (tree.blob_hash(data),)).fetchall()
        _follow(ws, [id for name, id in rows if not exists(root / name)])
    with suppress(sqlite3.Error, OSError):
        query = f"SELECT new, old FROM moves WHERE new IN {LIST}"
        moves = local(ws).execute(query, (listed(paths.prefixes(path)),))
        names = [old + path[len(new) :] for new, old in moves]
        return [name for name in names if not exists(root / name)]
    return []


def notice_moves(ws: Workspace) -> None:
    """Ask git about anchored files that are missing, so that `tied_to` knows their new names.

    Where slow work is allowed, it also follows definitions that left a file which is still there.
    """
    query = "SELECT prefix, min(id) FROM memory_files WHERE prefix != '' GROUP BY prefix"
    root = ws.project.root
    ids = [id for prefix, id in ws.store.execute(query) if not exists(f"{root}/{prefix}")]
    if ws.caller.allow_slow_work:
        query = (
            "SELECT f.id, f.pattern, f.hash FROM memory_files f JOIN memories m USING (id) "
            f"WHERE f.hash IS NOT NULL AND f.pattern = f.prefix AND {memories.ACTIVE}"
        )
        for id, path, hash in ws.store.execute(query).fetchall():
            if len(ids) < _MAX_FOLLOWED and tree.blob_hash(tree.read(root, path) or b"") != hash:
                ids.append(id)
    _follow(ws, ids)


def _follow(ws: Workspace, ids: list[str]) -> None:
    """Checking a memory notes where its files and definitions have gone."""
    checker = FreshnessChecker(ws)
    records = (memories.get(ws.store, id) for id in dict.fromkeys(ids[:_MAX_FOLLOWED]))
    for record in filter(None, records):
        checker.code.places(record)


def just_changed(ws: Workspace, event: Event) -> list[Record]:
    """Call after an edit. A conversation gets each memory once, and so does each change."""
    checker = FreshnessChecker(ws)
    found: list[Record] = []
    for path in paths.all_within(ws.project, event.cwd, event.tool.paths):
        for record in _candidates(ws, path):
            in_conversation = ["asked in", event.session, record.id]
            if len(found) == _MAX_ASKED or answers.recall(ws, in_conversation):
                continue
            changed = [
                traced
                for place in checker.code.places(record)
                for traced in place.definitions
                if traced.verdict in ("changed", "value gone", "gone")
                and path in (traced.origin, traced.path)
                and _reaches(event.tool, traced, tree.read(checker.root, traced.path) or b"")
                and not place.tracker.is_committed(traced)
            ]
            hashes = [traced.hash for traced in changed]
            this_change = ["asked of", record.id, record.revision, hashes]
            if changed and not answers.recall(ws, this_change):
                answers.keep(ws, in_conversation, True)
                answers.keep(ws, this_change, True)
                found.append(checker.annotate(record))
    return found


def _candidates(ws: Workspace, path: str) -> list[Record]:
    """Those that name the file itself come before those that name a folder above it."""
    patterns = ids_tied_to(ws, path)
    ids = memories.active_among(ws.store, patterns, LASTING)
    ids.sort(key=lambda id: patterns[id] != path)
    records = filter(None, (memories.get(ws.store, id) for id in ids[:_MAX_CONSIDERED]))
    return [
        record
        for record in records
        if any(each.get("definitions", "hash" in each) for each in record.anchors.get("files", ()))
    ]


def _reaches(edit: ToolCall, traced: "Traced", source: bytes) -> bool:
    """False only where the edit's own text shows that it was somewhere else."""
    if not traced.entry:
        return not edit.old_text or traced.anchor["name"].lower() in edit.old_text.lower()
    written = edit.new_text.replace("\r\n", "\n").encode(errors="replace")
    if not written or source.count(written) != 1:
        return True
    first = source.count(b"\n", 0, source.find(written)) + 1
    last = first + written.count(b"\n")
    return first <= traced.entry.last_line + 1 and traced.entry.first_line <= last + 1
