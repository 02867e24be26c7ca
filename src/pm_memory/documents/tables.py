"""`documents.db`: chunks keyed by content, and for each worktree a map from paths to content."""

from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pm_memory.documents.rules import role_of
from pm_memory.store import keywords
from pm_memory.store.db import Database
from pm_memory.store.log import dumps
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.documents.sections import Parsed

# Raise it when parsing or redaction changes: every index then starts over, and keeps its vectors.
_VERSION = 8
UNKNOWN = ""  # the stamp of a file that is waiting to be read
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


@cache
def _schema() -> str:
    return _SCHEMA + keywords.schema()


def database(ws: Workspace) -> Database:
    return ws.disposable("documents", _schema(), _VERSION)


def name_of(target: str) -> str:
    """What every way of linking to a path has in common: its last part, less every suffix."""
    last = target.partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2]
    return last.lstrip(".").partition(".")[0].casefold()


def add_files(db: Database, tree: int, paths: list[str]) -> None:
    """List those of `paths` that are new, as waiting to be read."""
    known = set(db.column("SELECT path FROM files WHERE tree = ?", tree))
    db.executemany(
        "INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, NULL, NULL, ?)",
        [(tree, p, name_of(p), UNKNOWN, role_of(p)) for p in paths if p not in known],
    )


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
        if section.bare:
            context, file_name = [], ""
        else:
            above = dict.fromkeys([parsed.title, *section.parents])
            context, file_name = [text for text in above if text and text != section.heading], name
        body = "\n".join([section.text, *context, *labels, file_name])
        entry = keywords.add(db, section.heading, body, ". ".join([*context, section.text]))
        chunk = (entry, blob, section.heading, section.first, section.last, section.text)
        db.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", chunk)
        labels = []  # they describe the document, so only its first section has them
    db.executemany(
        "INSERT INTO links VALUES (?, ?, ?, ?, ?)",
        [
            (blob, line + 1, kind, target, name_of(unquote(target)))
            for line, kind, target in parsed.links
        ],
    )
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
