"""Keeping `documents.db` equal to the caller's working tree. Every reader starts with `refresh`.

It holds chunks keyed by content, and for each worktree a map from paths to content.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from pm_memory.documents import listing
from pm_memory.documents.collections import PROJECT_COLLECTION, Collection, configured
from pm_memory.documents.listing import KnownFiles, stamp_of, unchanged
from pm_memory.documents.tree import OWN, Rules, Skipped, content_key, lines_of, name_of
from pm_memory.documents.tree import Tree as Tree
from pm_memory.model import Json
from pm_memory.redact.scrub import redact
from pm_memory.store import keywords, vectors
from pm_memory.store.db import Database, file_lock, is_locked
from pm_memory.store.log import dumps
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.documents.sections import Parsed

# Raise it when parsing or redaction changes: every index then starts over, and keeps its vectors.
_VERSION = 8
_SCHEMA = """
CREATE TABLE trees (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root BLOB NOT NULL UNIQUE,
    generation INTEGER NOT NULL,  -- raised by every change to this row or to the tree's files
    listing TEXT NOT NULL
);
-- A file with neither a blob nor a reason to be skipped is waiting to be read.
CREATE TABLE files (
    tree INTEGER, path TEXT, name TEXT NOT NULL, stamp TEXT NOT NULL, blob INTEGER, skipped TEXT,
    role TEXT NOT NULL,
    PRIMARY KEY (tree, path)
) WITHOUT ROWID;
CREATE INDEX files_by_blob ON files (blob, tree);
CREATE INDEX files_by_name ON files (tree, name);
CREATE TABLE blobs (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, title TEXT NOT NULL,
    fields TEXT NOT NULL, redacted TEXT NOT NULL, lapsed TEXT NOT NULL, finished INTEGER NOT NULL
);
CREATE TABLE chunks (
    entry INTEGER PRIMARY KEY, blob INTEGER NOT NULL, heading TEXT NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL, text TEXT NOT NULL
);
CREATE INDEX chunks_by_blob ON chunks (blob, first);
CREATE INDEX chunks_by_entry ON chunks (entry, blob);
-- A target is kept as written, since what it means depends on where the document lies.
CREATE TABLE links (
    blob INTEGER NOT NULL, line INTEGER NOT NULL, kind TEXT NOT NULL, target TEXT NOT NULL,
    name TEXT NOT NULL
);
CREATE INDEX links_by_blob ON links (blob, line);
CREATE INDEX links_by_name ON links (name);
"""
_DESCRIPTIVE = ("title", "description", "summary", "tags", "keywords", "aliases")
# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]
_BATCH, _BATCH_BYTES = 24, 200_000  # to a transaction, so that no other writer waits long
# A server's call reads a few changed documents before it answers, and leaves many to its thread.
_FEW, _SECONDS_FOR_FEW, _SECONDS_FOR_MANY = 150, 2.0, 0.02
_LAZY_REST, _MAX_LAZY_SECONDS = 100, 5  # times as long as the last check took
_keyword_schema = cache(keywords.schema)
_callers: list[None] = []  # one for each call that is being answered
_no_caller_waits = threading.Event()
_no_caller_waits.set()


def database(ws: Workspace) -> Database:
    return ws.disposable("documents", _SCHEMA + _keyword_schema(), _VERSION)


def blob_for(db: Database, key: str) -> int | None:
    id: int | None = db.value("SELECT id FROM blobs WHERE key = ?", key)
    return id


def add_blob(db: Database, key: str, name: str, parsed: "Parsed", redacted: tuple[str, ...]) -> int:
    row = (key, parsed.title, dumps(parsed.fields), ", ".join(redacted), parsed.lapsed)
    insert = "INSERT INTO blobs VALUES (NULL, ?, ?, ?, ?, ?, ?)"
    blob = int(db.execute(insert, (*row, parsed.finished)).lastrowid or 0)
    labels = [str(parsed.fields[field]) for field in _DESCRIPTIVE if field in parsed.fields]
    for section in parsed.sections:
        # An empty heading of a template must not match a search for the document's title.
        above = dict.fromkeys([] if section.bare else [parsed.title, *section.parents])
        context = [text for text in above if text and text != section.heading]
        body = "\n".join([section.text, *context, *labels, "" if section.bare else name])
        entry = keywords.add(db, section.heading, body, ". ".join([*context, section.text]))
        chunk = (entry, blob, section.heading, section.first, section.last, section.text)
        db.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", chunk)
        labels = []  # they describe the document, so only its first section has them
    links = [(blob, n + 1, kind, to, name_of(unquote(to))) for n, kind, to in parsed.links]
    db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?)", links)
    return blob


def remove_unused(db: Database, most: int) -> int:
    """Drop up to `most` of the contents that no worktree has any more. Returns how many."""
    unused = "SELECT id FROM blobs WHERE NOT EXISTS (SELECT 1 FROM files WHERE blob = id) LIMIT ?"
    if not db.value(unused, 1):
        return 0
    with db.transaction():
        blobs = db.column(unused, most)
        for blob in blobs:
            for entry in db.column("DELETE FROM chunks WHERE blob = ? RETURNING entry", blob):
                keywords.remove(db, entry)
            db.execute("DELETE FROM links WHERE blob = ?", (blob,))
            db.execute("DELETE FROM blobs WHERE id = ?", (blob,))
    return len(blobs)


def clear(db: Database) -> None:
    with db.transaction():
        for table in ("trees", "files", "blobs", "chunks", "links"):
            db.execute(f"DELETE FROM {table}")
        keywords.clear(db)


def erase_collections(ws: Workspace) -> None:
    """Leave none of their text behind. Those that the caller still has are listed anew."""
    db = database(ws)
    listing.forget_trees(db, lambda key: key.endswith(listing.WITH_COLLECTIONS))
    refresh(ws)
    while remove_unused(db, 100):
        pass
    with db.transaction():
        keywords.forget_deleted(db, db.column("SELECT text FROM entries"))
    vectors.prune(db)
    db.compact()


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
    db, rules, outside = database(ws), Rules(settings), configured(settings)
    collections = (Collection(PROJECT_COLLECTION, ws.project.root), *outside)
    known = KnownFiles.of(db, ws, outside)
    changed_elsewhere = known.load()
    started = time.monotonic()
    if lazily:
        if not changed_elsewhere and started < known.next_lazy_check:
            return Tree(db, known.id, rules, collections, ws.caller.team_only)
        _no_caller_waits.wait(1)
    relisted = known.update(ws.project, rules, outside)
    tree = Tree(db, known.id, rules, collections, ws.caller.team_only)
    changed = [p for p, stamp in known.stamps.items() if not unchanged(tree.full_path(p), stamp)]
    rest = min(_LAZY_REST * (time.monotonic() - started), _MAX_LAZY_SECONDS)
    known.next_lazy_check = started + rest
    if not changed and not relisted:
        return tree
    # Held by a process that is reading many documents, and will not stop until it is done.
    lock, are_many = ws.project.private_dir / "reading.lock", len(changed) > _FEW
    if not ws.caller.long_lived:
        with file_lock(lock, _SECONDS_FOR_MANY) if are_many else nullcontext():
            return tree._replace(waiting=_read_all(tree, changed, math.inf, progress, lazily))
    if is_locked(lock):
        return tree._replace(waiting=len(changed))  # helping would mean waiting for its writes
    deadline = time.monotonic() + (_SECONDS_FOR_MANY if are_many else _SECONDS_FOR_FEW)
    return tree._replace(waiting=_read_all(tree, changed, deadline, progress, lazily))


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
    changed.sort(key=tree.modified, reverse=True)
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
    while remove_unused(tree.db, _BATCH) == _BATCH and time.monotonic() < deadline:
        pass
    return 0


def _read(tree: Tree, path: str) -> _Read:
    stamp = stamp_of(tree.full_path(path))
    try:
        data = tree.read(path)
        key = content_key(path, data)
        if blob_for(tree.db, key):
            return _Read(path, stamp, key=key)
        lines, redacted = lines_of(path, data)
    except Skipped as reason:
        return _Read(path, stamp, str(reason))
    from pm_memory.documents import sections  # its parsers are slow to load, and seldom needed

    name = redact(path.rpartition("/")[2], block=False).text.rpartition(".")[0]
    store = partial(add_blob, tree.db, key, name, sections.parse(path, lines), redacted)
    return _Read(path, stamp, None, key, store, len(data))


def _write(tree: Tree, batch: list[_Read]) -> None:
    db = tree.db
    with db.transaction():
        for read in batch:
            blob = blob_for(db, read.key)
            if not blob and read.store:
                blob = read.store()
            # Another process may have dropped the content since it was seen: then read it again.
            stamp = read.stamp if blob or read.skipped else listing.UNKNOWN
            update = "UPDATE files SET stamp = ?, blob = ?, skipped = ? WHERE tree = ? AND path = ?"
            db.execute(update, (stamp, blob, read.skipped, tree.id, read.path))
        db.execute("UPDATE trees SET generation = generation + 1 WHERE id = ?", (tree.id,))


def is_current(tree: Tree, path: str) -> bool:
    """Whether the index holds this file as it is on disk at this moment."""
    query = "SELECT stamp, key FROM files JOIN blobs ON id = blob WHERE tree = ? AND path = ?"
    for stamp, key in tree.db.execute(query, (tree.id, path)).fetchall():
        with suppress(Skipped):
            is_untouched = unchanged(tree.full_path(path), stamp)
            return is_untouched or bool(key == content_key(path, tree.read(path)))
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
    query = "SELECT path, skipped FROM files WHERE tree = ? AND skipped != ? LIMIT 50"
    skipped = db.execute(query, (tree.id, OWN)).fetchall()
    return {
        "documents": db.value("SELECT count(blob) FROM files WHERE tree = ?", tree.id),
        "documentSections": db.value(sections, tree.id),
        "documentBacklog": tree.waiting,
        "skippedDocuments": [{"path": path, "reason": reason} for path, reason in skipped],
    }
