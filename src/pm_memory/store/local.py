"""The databases beside the store. `local.db` has what conversations did, and git's answers."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, Self, TypeVar

from pm_memory.base.project import Project
from pm_memory.model import Caller
from pm_memory.store import folder
from pm_memory.store.db import Database, DisposableDatabase, open_disposable

T = TypeVar("T")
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


class LocalState:
    """The part of a workspace that needs no store. The store's view of a checkout rests on it."""

    def __init__(self, project: Project, caller: Caller) -> None:
        self.project: Final = folder.located(project)
        self.caller = caller
        self._cache: dict[Callable[..., Any], Any] = {}
        self._databases: dict[Path, Database] = {}
        self._disposable_paths: dict[str, Path] = {}  # joining them anew for every use is slow
        self._discarded: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._databases:
            self._databases.popitem()[1].close()

    def cached(self, make: Callable[[Self], T]) -> T:
        """What `make` gave the first time that this workspace was asked for it."""
        if make not in self._cache:
            self._cache[make] = make(self)
        value: T = self._cache[make]
        return value

    def disposable(
        self, name: str, schema: str, version: int, kept: tuple[str, ...] = ()
    ) -> Database:
        """A database beside the store, for what can be worked out again, and the tables `kept`."""
        if name not in self._disposable_paths:
            self._disposable_paths[name] = self.project.store_dir / f"{name}.db"
        path = self._disposable_paths[name]
        if not self._held(path):
            if not path.exists():
                folder.exclude_from_git(self.project)
                folder.prepare(path.parent)
            self._databases[path] = open_disposable(path, schema, version, self.caller.wait, kept)
            self._databases[path].long_lived = self.caller.long_lived
        return self._databases[path]

    def discarded_databases(self) -> list[str]:
        """The names of the disposable databases that turned out to be damaged, and start over."""
        for path in list(self._databases):
            if isinstance(self._databases[path], DisposableDatabase):
                self._held(path)
        return self._discarded

    def _held(self, path: Path) -> Database | None:
        """The open connection to this file, unless the file is no longer the same one."""
        db = self._databases.get(path)
        if db is None or db.in_transaction or not db.was_replaced():
            return db
        if isinstance(db, DisposableDatabase) and db.was_damaged:
            self._discarded.append(path.name)
        self._databases.pop(path).close()
        return None


def forget_old_answers(ws: LocalState) -> None:
    local(ws).execute("DELETE FROM answers WHERE at < ?", (time.time() - _ANSWERS_KEPT,))


def local(ws: LocalState) -> Database:
    return ws.disposable("local", _SCHEMA, _VERSION, _KEPT)
