"""`local.db`: what conversations did, run counts and git's answers."""

import time

from pm_memory.store.db import Database
from pm_memory.store.local_state import LocalState

_ANSWERS_KEPT = 30 * 86400  # seconds
_VERSION = 3
_KEPT = ("activity", "requests", "failures", "runs", "checks")  # by a later version
_SCHEMA = """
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
CREATE TABLE runs (id TEXT PRIMARY KEY, count INTEGER, at TEXT, "commit" TEXT) WITHOUT ROWID;
-- How often a rule's check refused something, and how often it was done all the same.
CREATE TABLE checks (id TEXT PRIMARY KEY, stopped INTEGER, overridden INTEGER) WITHOUT ROWID;
CREATE TABLE answers (question TEXT PRIMARY KEY, answer TEXT, at REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE moves (new TEXT, old TEXT, PRIMARY KEY (new, old)) WITHOUT ROWID;
"""


def forget_old_answers(ws: LocalState) -> None:
    local(ws).execute("DELETE FROM answers WHERE at < ?", (time.time() - _ANSWERS_KEPT,))


def local(ws: LocalState) -> Database:
    return ws.disposable("local", _SCHEMA, _VERSION, _KEPT)
