"""Keeping the index equal to the caller's working tree. Every reader starts with `refresh`."""

import json
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pm_memory.base.memory import Json
from pm_memory.core.documents import source, survey, tables
from pm_memory.core.documents.rules import NOTES, Rules
from pm_memory.core.documents.survey import Listing
from pm_memory.core.documents.watch import Watch
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.workspace import Workspace

# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]
_BATCH, _BATCH_BYTES = 24, 200_000  # to a transaction, so that no other writer waits long
# A server's call reads a few changed documents before it answers, and leaves many to its thread.
_FEW, _SECONDS_FOR_FEW, _SECONDS_FOR_MANY = 150, 2.0, 0.02
_WORTH_WATCHING = 25  # files and folders
_no_caller_waits = threading.Event()
_no_caller_waits.set()


class Tree(NamedTuple):
    """One worktree's view of the index."""

    db: Database
    id: int
    root: Path
    rules: Rules
    waiting: int = 0  # new or changed documents that have not been read yet


class _Known:
    """What the database says of a tree, held in memory until its generation moves on."""

    def __init__(self) -> None:
        self.id, self.generation = 0, -1
        self.listing: Listing | None = None
        self.stamps: dict[str, str] = {}
        self.watch: Watch | None = None
        self.rest_until = 0.0

    def load(self, db: Database, root: Path) -> bool:
        """Returns whether anything was new."""
        query = "SELECT id, generation FROM trees WHERE root = ?"
        found = db.execute(query, (os.fsencode(root),)).fetchone() or (0, 0)
        if found == (self.id, self.generation):
            return False
        self.id, self.generation = found
        with db.transaction("DEFERRED"):
            saved = db.value("SELECT listing FROM trees WHERE id = ?", self.id)
            self.listing = Listing(*json.loads(saved)) if saved else None
            rows = db.execute("SELECT path, stamp FROM files WHERE tree = ?", (self.id,))
            self.stamps = dict(rows.fetchall())
        return True


@contextmanager
def answering() -> Iterator[None]:
    """Hold the indexing thread back. Beside it, every system call would queue for the GIL."""
    _no_caller_waits.clear()
    try:
        yield
    finally:
        _no_caller_waits.set()


def refresh(
    ws: Workspace, progress: Progress | None = None, *, lazily: bool = False
) -> Tree | None:
    """The caller's tree, brought up to date. None if documents are switched off.

    `lazily` is for a server's thread, which is woken by every call: it looks at the files only
    when another reader found a change, or so seldom that looking costs a hundredth of its time.
    """
    settings = ws.settings
    if not settings.get("documents.enabled"):
        return None
    db, root, rules = tables.database(ws), ws.project.root, Rules(settings)
    known: _Known = db.cache.setdefault("tree", _Known())
    moved, started = known.load(db, root), time.monotonic()
    if not moved and ((lazily and started < known.rest_until) or _is_quiet(known, root, rules)):
        return Tree(db, known.id, root, rules)
    if lazily:
        _no_caller_waits.wait(1)
    relisted = _check_listing(ws, db, known, rules)
    tree = Tree(db, known.id, root, rules)
    prefix = f"{root}/"
    changed = [
        path for path, was in known.stamps.items() if not survey.unchanged(prefix + path, was)
    ]
    known.rest_until = started + min(100 * (time.monotonic() - started), 5)
    if not changed and not relisted:
        return tree
    if known.watch:
        known.watch.stop()
    seconds = _SECONDS_FOR_FEW if len(changed) <= _FEW else _SECONDS_FOR_MANY
    deadline = time.monotonic() + seconds if ws.long_lived else math.inf
    return tree._replace(waiting=_read_all(tree, changed, deadline, progress, lazily))


def _is_quiet(known: _Known, root: Path, rules: Rules) -> bool:
    if not (known.watch and known.listing and known.watch.is_quiet()):
        return False
    # The folder above the notes holds the databases, and would never be quiet.
    notes_hold = survey.unchanged(f"{root}/{NOTES}", known.listing.folders[NOTES][0])
    return notes_hold and survey.controls_hold(known.listing, rules)


def _check_listing(ws: Workspace, db: Database, known: _Known, rules: Rules) -> bool:
    """Make the database list the documents that there are. Returns whether git had to be asked."""
    root, before = ws.project.root, known.listing
    if before and ws.long_lived and len(before.folders) + len(known.stamps) > _WORTH_WATCHING:
        known.watch = known.watch or Watch()
        known.watch.start(f"{root}/{folder}" for folder in before.folders)
    listing = before and survey.recheck(str(root), before, rules)
    if listing:
        if listing is not before:
            with db.transaction():
                # Only stamps differ. If another process has listed the tree anew, its list stands.
                update = "UPDATE trees SET listing = ? WHERE id = ? AND generation = ?"
                db.execute(update, (json.dumps(listing), known.id, known.generation))
            known.listing = listing
        return False
    listing, found = survey.survey(ws.project, rules)
    with db.transaction():
        _save_listing(db, root, listing, found, reread=not before or before.rules != rules.key)
        _forget_removed_trees(db)
    known.load(db, root)
    return True


def _save_listing(
    db: Database, root: Path, listing: Listing, found: list[str], *, reread: bool
) -> None:
    [tree] = db.column(
        "INSERT INTO trees VALUES (NULL, ?, 1, ?) ON CONFLICT (root) DO UPDATE "
        "SET listing = excluded.listing, generation = generation + 1 RETURNING id",
        os.fsencode(root),
        json.dumps(listing),
    )
    db.execute(f"DELETE FROM files WHERE tree = ? AND path NOT IN {LIST}", (tree, listed(found)))
    db.executemany(
        "INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, NULL, NULL)",
        [(tree, path, tables.name_of(path), survey.UNSETTLED) for path in found],
    )
    if reread:  # the limit on size may have moved
        db.execute("UPDATE files SET stamp = ? WHERE tree = ?", (survey.UNSETTLED, tree))


def _forget_removed_trees(db: Database) -> None:
    for id, root in db.execute("SELECT id, root FROM trees").fetchall():
        if not os.path.isdir(root):
            db.execute("DELETE FROM files WHERE tree = ?", (id,))
            db.execute("DELETE FROM trees WHERE id = ?", (id,))


class _Read(NamedTuple):
    path: str
    stamp: str
    skipped: str | None = None
    key: str = ""
    store: Callable[[], int] | None = None  # adds its chunks, if the index did not have them
    size: int = 0


def _read_all(
    tree: Tree, changed: list[str], deadline: float, progress: Progress | None, yielding: bool
) -> int:
    """Index these files, the newest first. Returns how many were left when time ran out."""
    changed.sort(key=lambda path: _modified(tree.root, path), reverse=True)
    batch: list[_Read] = []
    for done, path in enumerate(changed, 1):
        if yielding:
            _no_caller_waits.wait(1)
        batch.append(_read(tree, path))
        late = time.monotonic() > deadline
        full = len(batch) >= _BATCH or sum(read.size for read in batch) > _BATCH_BYTES
        if late or full or done == len(changed):
            _write(tree, batch)
            batch = []
            if progress:
                progress("Reading documents", done, len(changed))
        if late:
            return len(changed) - done
    while tables.remove_unused(tree.db, _BATCH) == _BATCH and time.monotonic() < deadline:
        pass
    return 0


def _modified(root: Path, path: str) -> float:
    try:
        return os.lstat(f"{root}/{path}").st_mtime
    except OSError:
        return math.inf


def _read(tree: Tree, path: str) -> _Read:
    stamp = survey.stamp(f"{tree.root}/{path}")
    try:
        data = source.read(tree.root, path, tree.rules.max_bytes)
        key = source.key(path, data)
        if tables.blob_for(tree.db, key):
            return _Read(path, stamp, key=key)
        lines, redacted = source.lines(path, data)
    except source.Skipped as reason:
        return _Read(path, stamp, str(reason))
    from pm_memory.base.redact.scrub import redact
    from pm_memory.core.documents import sections

    name = redact(path.rpartition("/")[2], block=False).text.rpartition(".")[0]
    store = partial(tables.add_blob, tree.db, key, name, sections.parse(path, lines), redacted)
    return _Read(path, stamp, None, key, store, len(data))


def _write(tree: Tree, batch: list[_Read]) -> None:
    db = tree.db
    with db.transaction():
        for read in batch:
            blob = tables.blob_for(db, read.key) or (read.store() if read.store else None)
            # Another process may have dropped the content since it was seen: then read it again.
            stamp = read.stamp if blob or read.skipped else survey.UNSETTLED
            update = "UPDATE files SET stamp = ?, blob = ?, skipped = ? WHERE tree = ? AND path = ?"
            db.execute(update, (stamp, blob, read.skipped, tree.id, read.path))
        db.execute("UPDATE trees SET generation = generation + 1 WHERE id = ?", (tree.id,))


def is_current(tree: Tree, path: str) -> bool:
    """Whether the index holds this file as it is on disk at this moment."""
    query = "SELECT stamp, key FROM files JOIN blobs ON id = blob WHERE tree = ? AND path = ?"
    if not (row := tree.db.execute(query, (tree.id, path)).fetchone()):
        return False
    try:
        return survey.unchanged(f"{tree.root}/{path}", row[0]) or row[1] == source.key(
            path, source.read(tree.root, path, tree.rules.max_bytes)
        )
    except source.Skipped:
        return False


def remarks(tree: Tree) -> list[str]:
    """What was left out of the index, for a person to read."""
    rows = tree.db.execute(
        "SELECT path, skipped, redacted FROM files LEFT JOIN blobs ON id = blob "
        "WHERE tree = ? AND (skipped != ? OR redacted != '') ORDER BY path",
        (tree.id, source.OWN),
    )
    return [
        f"Skipped {path}: {skipped}." if skipped else f"Redacted in {path}: {redacted}."
        for path, skipped, redacted in rows
    ]


def status(ws: Workspace) -> Json:
    if not (tree := refresh(ws)):
        return {"documents": 0, "documentSections": 0, "documentBacklog": 0, "skippedDocuments": []}
    db = tree.db
    sections = "SELECT count(*) FROM files JOIN chunks USING (blob) WHERE tree = ?"
    skipped = db.execute(
        "SELECT path, skipped FROM files WHERE tree = ? AND skipped != ? LIMIT 50",
        (tree.id, source.OWN),
    ).fetchall()
    return {
        "documents": db.value("SELECT count(blob) FROM files WHERE tree = ?", tree.id),
        "documentSections": db.value(sections, tree.id),
        "documentBacklog": tree.waiting,
        "skippedDocuments": [{"path": path, "reason": reason} for path, reason in skipped],
    }
