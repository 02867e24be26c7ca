"""What a person should look at: each memory's state, and its definitions before and after."""

import difflib
import threading
from typing import NamedTuple

from pm_memory.freshness import tree
from pm_memory.freshness.anchors import sources_at_save
from pm_memory.freshness.check import FreshnessChecker, annotate
from pm_memory.freshness.code import Place
from pm_memory.freshness.tracking import DIFFERENT, Indexed, Traced, Verdict
from pm_memory.memory_types import TASK_SUMMARY
from pm_memory.model import Record
from pm_memory.redact.scrub import redact
from pm_memory.store import memories, oplog
from pm_memory.store.branch_view import text_of
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.workspace import Workspace

_MAX_LINES = 200
STATES = ("fresh", "changed", "stale", "unanchored")


class ChangedDefinition(NamedTuple):
    name: str
    verdict: Verdict
    path: str
    line: int | None  # where it starts now; None once it is gone
    before: str | None  # None if git does not have that version
    after: str | None
    cause: str | None  # such as "commit 25cb809 (Round refunds down)"

    @property
    def diff(self) -> list[str]:
        """The lines of a unified diff, without its header. Empty if there is no `before`."""
        if self.before is None:
            return []
        before, after = self.before.splitlines(), (self.after or "").splitlines()
        return list(difflib.unified_diff(before, after, lineterm=""))[2:]


def queue(assessed: list[Record]) -> list[Record]:
    """Stale memories, then questions about branches, then those whose code has changed."""
    return sorted(filter(_place, assessed), key=_place)


def _place(record: Record) -> int:
    """0 if it is not to be offered."""
    freshness = record.freshness
    if not freshness:
        return 0
    if record.needs_review:
        return 1
    if freshness.needs_decision:
        return 2
    # A summary tells what happened, which later changes do not make wrong.
    if record.type == TASK_SUMMARY.name or freshness.state not in ("changed", "stale"):
        return 0
    if record.is_unmerged:
        return 5  # it matters only if its branch was given up
    return 3 if freshness.note else 4


def changed_definitions(ws: Workspace, record: Record) -> list[ChangedDefinition]:
    """Those of a memory's definitions that have changed or gone. Their text is redacted."""
    return [
        ChangedDefinition(
            name=traced.anchor["name"],
            verdict=traced.verdict,
            path=traced.path,
            line=traced.entry.first_line if traced.entry else None,
            before=_before(record, place, traced),
            after=_text(tree.read(ws.project.root, traced.path) or b"", traced.entry),
            cause=place.tracker.cause(traced),
        )
        for place in FreshnessChecker(ws).code.places(record)
        for traced in place.definitions
        if traced.verdict in DIFFERENT
    ]


def _before(record: Record, place: Place, traced: Traced) -> str | None:
    path = traced.anchor.get("file", place.anchor["path"])
    then = sources_at_save(place.tracker.history, place.anchor, record.anchors.get("commit"))
    source = (then or {}).get(path, b"")
    return _text(source, place.tracker.entry_in(source, traced.anchor, path))


def _text(source: bytes, entry: Indexed | None) -> str | None:
    if not entry:
        return None
    text = "\n".join(text_of(source).split("\n")[entry.first_line - 1 : entry.last_line])
    return "\n".join(redact(text, block=False, keep_lines=True).text.split("\n")[:_MAX_LINES])


class _Checked(NamedTuple):
    row_hash: int  # of the stored record that was checked
    state: str
    is_current: bool


class FreshnessCache:
    """Follows the store by itself, and the working tree after `forget`. Any thread may use it."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws.reopened(team_only=ws.caller.team_only)
        self._lock = threading.Lock()
        self._checked: dict[str, _Checked] = {}
        self._store_versions: list[tuple[int, int, int]] = []

    @classmethod
    def of(cls, ws: Workspace) -> "FreshnessCache":
        """The workspace's own. Whoever closes the workspace closes this too."""
        return ws.cached(cls)

    def ids(self, state: str) -> list[str]:
        """The memories of any status that are in this state."""
        return [id for id, checked in self._up_to_date().items() if checked.state == state]

    def count_current(self, state: str) -> int:
        return sum(each.is_current and each.state == state for each in self._up_to_date().values())

    def forget(self) -> None:
        with self._lock:
            self._checked, self._store_versions = {}, []

    def close(self) -> None:
        with self._lock:
            self._ws.close()

    def _up_to_date(self) -> dict[str, _Checked]:
        with self._lock:
            stores = self._ws.stores()
            versions = [(db.inode, oplog.last_seq(db), oplog.rewrites(db)) for db in stores]
            if versions != self._store_versions:
                checked = {id: each for db in stores for id, each in self._check(db).items()}
                self._checked, self._store_versions = checked, versions
            return self._checked

    def _check(self, db: Database) -> dict[str, _Checked]:
        """Every memory of a store. Only those that are new or were changed are checked again."""
        query = f"SELECT id, status, data FROM memories m WHERE {memories.IS_MEMORY}"
        with db.transaction("DEFERRED"):
            hashes = {row[0]: hash(row) for row in db.execute(query)}
            checked = {id: c for id, c in self._checked.items() if c.row_hash == hashes.get(id)}
            changed = listed(hashes.keys() - checked.keys())
            records = memories.select(db, f"WHERE m.id IN {LIST}", changed)
        for record in annotate(self._ws, records):
            state = record.freshness.state if record.freshness else ""
            if record.is_stale and not record.needs_review:
                state = "changed"
            checked[record.id] = _Checked(hashes[record.id], state, record.status == "current")
        return checked
