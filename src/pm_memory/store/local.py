"""`local.db`: what was shown to whom, what conversations did, run counts and git's answers."""

from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace

_VERSION = 2
_SCHEMA = """
CREATE TABLE shown (
    session TEXT, agent TEXT, id TEXT, hash TEXT NOT NULL, at REAL NOT NULL,
    PRIMARY KEY (session, agent, id)
) WITHOUT ROWID;
-- What a conversation did: `edited` a path, or `ran` a command (by its memory's id).
CREATE TABLE activity (
    session TEXT, what TEXT, subject TEXT, at REAL NOT NULL, summarised INTEGER NOT NULL,
    first_at REAL NOT NULL, times INTEGER NOT NULL,
    PRIMARY KEY (session, what, subject)
) WITHOUT ROWID;
-- What the person asked for, redacted. A purge empties `text`. While it is NULL, the words are
-- still to be read from the client's transcript, where `checksum` finds them.
CREATE TABLE requests (session TEXT, checksum INTEGER, text TEXT, at REAL NOT NULL);
CREATE INDEX requests_by_session ON requests (session);
-- Commands whose last run in a worktree failed.
CREATE TABLE failures (
    worktree TEXT, id TEXT, exit_code INTEGER NOT NULL, at TEXT NOT NULL, PRIMARY KEY (worktree, id)
) WITHOUT ROWID;
CREATE TABLE injections (
    n INTEGER PRIMARY KEY, at TEXT NOT NULL, session TEXT, event TEXT, id TEXT, why TEXT
);
CREATE TABLE runs (id TEXT PRIMARY KEY, count INTEGER, at TEXT, "commit" TEXT) WITHOUT ROWID;
CREATE TABLE answers (question TEXT PRIMARY KEY, answer TEXT, at REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE moves (new TEXT, old TEXT, PRIMARY KEY (new, old)) WITHOUT ROWID;
"""


def local(ws: Workspace) -> Database:
    return ws.disposable("local", _SCHEMA, _VERSION)
