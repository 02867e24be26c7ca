"""What happened to memories and documents since a time or a commit."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.documents import cite, index
from pm_memory.errors import invalid
from pm_memory.git import commits
from pm_memory.model import Json
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import oplog
from pm_memory.store.changes import Change, made_by
from pm_memory.store.log.fold import payload
from pm_memory.store.log.ops import Op
from pm_memory.store.workspace import Workspace

DEFAULT_SINCE = "7d"
_AGO = re.compile(r"(\d{1,4})[ .]?(m|h|d|w|(?:min|minute|hour|day|week)s?)(?:[ .]ago)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class Since(NamedTuple):
    time: datetime
    commit: str | None = None
    parents: tuple[str, ...] = ()

    @property
    def stamp(self) -> str:
        return self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def precedes(self, op: Op) -> bool:
        """A commit's time is in whole seconds. Within that second, a save's own commit decides."""
        data = payload(op)
        same_second = data["at"][:19] == self.stamp[:19]
        return not (same_second and data.get("source", {}).get("commit") in self.parents)


def parse_since(project: Project, given: str) -> Since:
    text = given.strip()
    if text.lower() == "yesterday":
        text = "1d"
    age = _AGO.fullmatch(text.lower())
    if age:
        amount, unit = int(age[1]), _UNITS[age[2][0]]
        return Since(datetime.now(UTC) - timedelta(**{unit: amount}))
    if re.match(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(text)
            return Since(time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC))
    commit = git.Repo(project).resolve(text)
    if not commit:
        raise invalid(
            f"`since` cannot be {safe_repr(given)}. Give a commit, a date such as 2026-01-31, "
            "or an age such as 12h or 7d."
        )
    found = commits.get(project, commit)
    return Since(datetime.fromtimestamp(found.time, UTC), commit, tuple(found.parents))


def of_memories(ws: Workspace, since: Since) -> list[Change]:
    """One entry for each memory, the latest first."""
    clause = "WHERE kind = 'memory' AND json_extract(payload, '$.at') >= ?"
    found = []
    for db in ws.stores():
        found += made_by(db, filter(since.precedes, oplog.select(db, clause, since.stamp)))
    return sorted(found, key=lambda change: change.at)[::-1]


def of_documents(ws: Workspace, since: Since) -> list[Json]:
    tree = index.refresh(ws)
    if not tree:
        return []
    indexed = tree.db.column("SELECT path FROM files WHERE tree = ? AND skipped IS NULL", tree.id)
    if not since.commit:  # an edit that is still uncommitted may be older than the time
        indexed = [path for path in indexed if _modified(tree, path) >= since.time.timestamp()]
    repo, base = git.Repo(ws.project), since.commit
    if not base and repo.head.commit:
        base = repo.commit_before(since.time.timestamp())
    changed: dict[str, str]
    if base:
        changed = dict.fromkeys(repo.untracked(), "added")
        for old, new, *_ in commits.differences(ws.project, base):
            if old and old != new:
                changed[old] = "deleted"
            if new:
                changed[new] = "edited" if old == new else "added"
    elif ws.project.git_dir:  # all of its history is later than that
        changed = dict.fromkeys(indexed, "added")
    else:  # without history, an addition cannot be told from an edit
        changed = dict.fromkeys(indexed, "edited")
    present = set(indexed)

    def is_document(path: str, change: str) -> bool:
        if change == "deleted":
            return tree.rules.admits(path)
        return path in present

    return [
        {"uri": cite.uri(path), "path": path, "change": change, "visibility": tree.visibility(path)}
        for path, change in sorted(changed.items())
        if is_document(path, change)
    ]


def _modified(tree: index.Tree, path: str) -> float:
    try:
        # A file's clock lags the system's by up to one tick.
        return os.lstat(tree.root / path).st_mtime + 0.005
    except OSError:
        return 0
