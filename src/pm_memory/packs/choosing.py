"""Which memories an index names first, when there may not be room for all."""

import heapq
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from pm_memory import git
from pm_memory.base import paths
from pm_memory.errors import PmError
from pm_memory.freshness.tied import tied_to
from pm_memory.memory_types import TYPES
from pm_memory.model import Record
from pm_memory.packs.loaded import Loaded
from pm_memory.store import memories
from pm_memory.store.branches import work
from pm_memory.store.memories import Group
from pm_memory.store.workspace import Workspace

_MOST_STANDING = 60
_MOST_NEARBY = 60
_MOST_CHANGED_FILES = 30
_NO_FILES = 3  # times the share of an area: opening a file will never bring these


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
    with suppress(PmError, OSError):  # without git's answer, the index favours nothing
        trunks = work.trunk_names(project)
        if not project.git_dir or git.head(project).branch in trunks:
            return []
        tips = [tip for name in trunks for tip in work.tips(project, name)]
        if not tips:
            return []
        # Uncommitted changes count too, where looking at every file is quick.
        compared = [f"{tips[0]}...HEAD"] if git.is_large(project) else ["--merge-base", tips[0]]
        listing = git.read(project.root, "diff", "--name-only", "--no-renames", "-z", *compared)
        return [path for path in listing.split("\0") if path]
    return []
