"""Current memories by the folders and files that they name, under those paths' present names."""

from os.path import exists  # pathlib's raises on a name that is too long
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace

_MAX_FOLLOWED = 200  # missing paths that git is asked about


class Folder(NamedTuple):
    """Each list has pinned memories and severe rules first, and then the newest."""

    ids: list[str]  # of all memories that name the folder or something in it
    own: list[str]  # of those that name the folder itself
    children: dict[str, list[str]]  # by the path of each file or folder directly in it


def open_folder(ws: Workspace, folder: str, only: set[str] | None = None) -> Folder:
    """`folder` is "" for the repository's root. It may be a file. `only` holds ids."""
    start = f"{folder}/" if folder else ""
    found = Folder([], [], {})
    for id, path in _named_paths(ws):
        if only is not None and id not in only:
            continue
        if path == folder:
            group = found.own
        elif path.startswith(start):
            child = start + path.removeprefix(start).partition("/")[0]
            group = found.children.setdefault(child, [])
        else:
            continue
        for ids in (found.ids, group):
            if id not in ids[-1:]:  # a memory's paths come one after another
                ids.append(id)
    return found


def _named_paths(ws: Workspace) -> list[tuple[str, str]]:
    """A memory's id with each path that it names. A glob stands for the folder that holds it."""
    rows = ws.store.execute(
        "SELECT m.id, f.prefix FROM memory_files f JOIN memories m USING (id) "
        f"WHERE {memories.CURRENT} AND {memories.IS_MEMORY} "
        "ORDER BY m.standing DESC, m.updated_at DESC, m.id"
    ).fetchall()
    moved = _moves(ws, {path: id for id, path in rows})
    return [(id, moved.get(path, path)) for id, path in rows]


def _moves(ws: Workspace, named_by: dict[str, str]) -> dict[str, str]:
    """Where the missing paths went. `named_by` gives, for each path, a memory that names it."""
    missing = [path for path in named_by if not exists(ws.project.root / path)]
    checker = FreshnessChecker(ws)
    moved = {}
    for path in missing[:_MAX_FOLLOWED]:
        record = memories.get(ws.store, named_by[path])
        if record is None:
            continue
        for old, new in zip(record.files, checker.current_files(record), strict=True):
            if paths.fixed_prefix(old) == path:
                moved[path] = paths.fixed_prefix(new)
    return moved
