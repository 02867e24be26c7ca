"""Keeping the index equal to the caller's working tree. Every reader starts with `refresh`."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pm_memory.documents import collections, tables
from pm_memory.documents.listing import KnownFiles, stamp_of, unchanged
from pm_memory.documents.rules import Rules
from pm_memory.documents.tables import UNKNOWN
from pm_memory.documents.tree import OWN, Skipped, content_key, lines_of
from pm_memory.documents.tree import Tree as Tree
from pm_memory.model import Json
from pm_memory.store.db import file_lock, is_locked
from pm_memory.store.workspace import Workspace

# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]
_BATCH, _BATCH_BYTES = 24, 200_000  # to a transaction, so that no other writer waits long
# A server's call reads a few changed documents before it answers, and leaves many to its thread.
_FEW, _SECONDS_FOR_FEW, _SECONDS_FOR_MANY = 150, 2.0, 0.02
_LAZY_REST, _MAX_LAZY_SECONDS = 100, 5  # times as long as the last check took
_callers: list[None] = []  # one for each call that is being answered
_no_caller_waits = threading.Event()
_no_caller_waits.set()


@contextmanager
def answering() -> Iterator[None]:
    """Pause the indexing thread. While it runs, every system call has to wait for the GIL."""
    _callers.append(None)
    _no_caller_waits.clear()
    try:
        yield
    finally:
        _callers.pop()
        if not _callers:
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
    outside = collections.configured(settings)
    known = KnownFiles.of(db, ws, outside)
    changed_elsewhere = known.load()
    started = time.monotonic()
    if lazily:
        if not changed_elsewhere and started < known.next_lazy_check:
            return Tree(db, known.id, root, rules, outside, ws.caller.team_only)
        _no_caller_waits.wait(1)
    relisted = known.update(ws.project, rules, outside)
    tree = Tree(db, known.id, root, rules, outside, ws.caller.team_only)
    changed = [
        path for path, stamp in known.stamps.items() if not unchanged(tree.full_path(path), stamp)
    ]
    rest = min(_LAZY_REST * (time.monotonic() - started), _MAX_LAZY_SECONDS)
    known.next_lazy_check = started + rest
    if not changed and not relisted:
        return tree
    if ws.caller.long_lived and is_locked(_reading_lock(ws)):
        return tree._replace(waiting=len(changed))  # helping would mean waiting for its writes
    deadline = _deadline(ws, len(changed))
    with ExitStack() as held:
        if not ws.caller.long_lived and len(changed) > _FEW:
            held.enter_context(file_lock(_reading_lock(ws), _SECONDS_FOR_MANY))
        return tree._replace(waiting=_read_all(tree, changed, deadline, progress, lazily))


def _reading_lock(ws: Workspace) -> Path:
    """Held by a process that is reading many documents, and will not stop until it is done."""
    return ws.project.private_dir / "reading.lock"


def _deadline(ws: Workspace, changed: int) -> float:
    if not ws.caller.long_lived:
        return math.inf
    if changed <= _FEW:
        return time.monotonic() + _SECONDS_FOR_FEW
    return time.monotonic() + _SECONDS_FOR_MANY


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
    changed.sort(key=lambda path: _modified(tree.full_path(path)), reverse=True)
    batch: list[_Read] = []
    for done, path in enumerate(changed, 1):
        if yielding:
            _no_caller_waits.wait(1)
        batch.append(_read(tree, path))
        # Content that the index has already costs little, so only parsing is put off.
        late = batch[-1].store is not None and time.monotonic() > deadline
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


def _modified(full_path: str) -> float:
    try:
        return os.lstat(full_path).st_mtime
    except OSError:
        return math.inf


def _read(tree: Tree, path: str) -> _Read:
    stamp = stamp_of(tree.full_path(path))
    try:
        data = tree.read(path)
        key = content_key(path, data)
        if tables.blob_for(tree.db, key):
            return _Read(path, stamp, key=key)
        lines, redacted = lines_of(path, data)
    except Skipped as reason:
        return _Read(path, stamp, str(reason))
    from pm_memory.documents import sections
    from pm_memory.redact.scrub import redact

    name = redact(path.rpartition("/")[2], block=False).text.rpartition(".")[0]
    store = partial(tables.add_blob, tree.db, key, name, sections.parse(path, lines), redacted)
    return _Read(path, stamp, None, key, store, len(data))


def _write(tree: Tree, batch: list[_Read]) -> None:
    db = tree.db
    with db.transaction():
        for read in batch:
            blob = tables.blob_for(db, read.key)
            if not blob and read.store:
                blob = read.store()
            # Another process may have dropped the content since it was seen: then read it again.
            stamp = read.stamp if blob or read.skipped else UNKNOWN
            update = "UPDATE files SET stamp = ?, blob = ?, skipped = ? WHERE tree = ? AND path = ?"
            db.execute(update, (stamp, blob, read.skipped, tree.id, read.path))
        db.execute("UPDATE trees SET generation = generation + 1 WHERE id = ?", (tree.id,))


def is_current(tree: Tree, path: str) -> bool:
    """Whether the index holds this file as it is on disk at this moment."""
    query = "SELECT stamp, key FROM files JOIN blobs ON id = blob WHERE tree = ? AND path = ?"
    row = tree.db.execute(query, (tree.id, path)).fetchone()
    if not row:
        return False
    stamp, key = row
    if unchanged(tree.full_path(path), stamp):
        return True
    try:
        return bool(key == content_key(path, tree.read(path)))
    except Skipped:
        return False


def titles(tree: Tree) -> dict[str, str]:
    """Every indexed document's path and title."""
    query = "SELECT path, title FROM files JOIN blobs ON id = blob WHERE tree = ? ORDER BY path"
    return dict(tree.db.execute(query, (tree.id,)).fetchall())


def remarks(tree: Tree) -> list[str]:
    """What was left out of the index, for a person to read."""
    rows = tree.db.execute(
        "SELECT path, skipped, redacted FROM files LEFT JOIN blobs ON id = blob "
        "WHERE tree = ? AND (skipped != ? OR redacted != '') ORDER BY path",
        (tree.id, OWN),
    )
    return [
        f"Skipped {path}: {skipped}." if skipped else f"Redacted in {path}: {redacted}."
        for path, skipped, redacted in rows
    ]


def status(ws: Workspace) -> Json:
    tree = refresh(ws)
    if not tree:
        return {"documents": 0, "documentSections": 0, "documentBacklog": 0, "skippedDocuments": []}
    db = tree.db
    sections = "SELECT count(*) FROM files JOIN chunks USING (blob) WHERE tree = ?"
    skipped = db.execute(
        "SELECT path, skipped FROM files WHERE tree = ? AND skipped != ? LIMIT 50",
        (tree.id, OWN),
    ).fetchall()
    return {
        "documents": db.value("SELECT count(blob) FROM files WHERE tree = ?", tree.id),
        "documentSections": db.value(sections, tree.id),
        "documentBacklog": tree.waiting,
        "skippedDocuments": [{"path": path, "reason": reason} for path, reason in skipped],
    }
