"""Which memories an index names first, when there may not be room for all."""

import heapq
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from pm_memory.base import git, paths
from pm_memory.base.memory import Record
from pm_memory.base.memory_types import TYPES
from pm_memory.core.freshness.tied import tied_to
from pm_memory.core.packs.loaded import Loaded
from pm_memory.errors import PmError
from pm_memory.store import memories
from pm_memory.store.memories import Group
from pm_memory.store.workspace import Workspace

_MOST_STANDING = 60
_MOST_NEARBY = 60
_MOST_CHANGED_FILES = 30
_NO_FILES = 3  # times the share of an area: opening a file will never bring these
_MAIN_BRANCHES = ("main", "master", "trunk", "develop")
_REF_PLACES = ("heads", "remotes/origin")
# Comparing the working tree looks at every file, which is slow in a repository past this size.
_SMALL_INDEX_BYTES = 500_000


def standing(ws: Workspace) -> tuple[list[Record], int]:
    """Pinned memories, then high-severity constraints; and how many there are in all."""
    records, total = [], 0
    for db in ws.stores():
        found, count = memories.standing(db, _MOST_STANDING)
        records += found
        total += count
    return sorted(records, key=lambda record: not record.pinned), total


def nearby(ws: Workspace, launched_in: str, types: tuple[str, ...]) -> list[Record]:
    """The memories about the files that this branch changed, then about the launch folder."""
    folder = paths.within(ws.project, launched_in or str(ws.cwd))
    found = tied_to(ws, _changed_on_branch(ws)[:_MOST_CHANGED_FILES], types, _MOST_NEARBY)
    if folder not in (None, "."):
        found += tied_to(ws, [str(folder)], types, _MOST_NEARBY)
    return found


def in_fair_turns(groups: list[Group], loaded: Loaded) -> Iterator[Record]:
    """Each type and each area gets its share, so that one large area cannot fill the index."""
    areas = {group.area for group in groups}
    siblings = Counter(top_folder(area) for area in areas)
    queue = []
    for number, group in enumerate(groups):
        share = TYPES[group.type].pack_share / siblings[top_folder(group.area)]
        if not group.area:
            share *= _NO_FILES
        if share:
            queue.append((1 / share, number, share, filter(loaded.lacks, memories.of_group(group))))
    heapq.heapify(queue)
    while queue:
        turn, number, share, records = heapq.heappop(queue)
        record = next(records, None)
        if record:
            yield record
            heapq.heappush(queue, (turn + 1 / share, number, share, records))


def top_folder(area: str) -> str:
    return area.partition("/")[0]


def _changed_on_branch(ws: Workspace) -> list[str]:
    project = ws.project
    if not project.git_dir:
        return []
    with suppress(PmError, OSError):  # without git's answer, the index favours nothing
        branch = git.head(project).branch
        refs = [f"refs/{place}/{name}" for name in _MAIN_BRANCHES for place in _REF_PLACES]
        base = next((ref for ref in refs if git.read_ref(project, ref)), None)
        if base is None or branch in _MAIN_BRANCHES:
            return []
        small = os.path.getsize(project.git_dir / "index") < _SMALL_INDEX_BYTES
        compared = ["--merge-base", base] if small else [f"{base}...HEAD"]
        listing = git.ask(
            project.root, "diff", "--name-only", "--no-renames", "-z", *compared, "--"
        )
        return [path for path in (listing or "").split("\0") if path]
    return []
