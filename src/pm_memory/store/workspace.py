"""One caller's view of a project: its stores, its settings, and who is asking.

Every front end opens one and passes it to the core. It serves one thread at a time.
"""

import os
import sqlite3
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from pm_memory.base import config
from pm_memory.base.project import Project, find_project, home
from pm_memory.errors import PmError, invalid
from pm_memory.model import URI_PREFIX, Json, Record
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import folder, memories, mirror, oplog
from pm_memory.store.db import Database
from pm_memory.store.local_state import LocalState
from pm_memory.store.log.ops import Op
from pm_memory.store.migrations import open_store

_MIN_PREFIX = 4


class Workspace(LocalState):
    team_only = False  # see team_view.py

    def __init__(self, project: Project, source: str, cwd: Path | None = None) -> None:
        super().__init__(project)
        self.cwd = cwd or project.root
        self.source = source  # recorded with each change: agent, cli, hook, ui or api
        self.caller: str | None = None  # the client's name, from the connection
        self.session: str | None = None
        self.read_only = False
        self.store_path = project.store_dir / "memory.db"
        self._settings: tuple[list[int], config.Settings] | None = None

    @classmethod
    def open(cls, path: str | Path | None = None, *, source: str) -> Self:
        project = find_project(path)
        project.require_initialised()
        return cls(project, source, Path(os.path.realpath(os.path.expanduser(path or "."))))

    @property
    def acts_for_a_person(self) -> bool:
        """False for an agent, which may not weaken a guard or end a memory beyond its branch."""
        return self.source != "agent"

    @property
    def settings(self) -> config.Settings:
        """The settings as their files stand now."""
        if "layers" not in self.cache:
            self.cache["layers"] = config.layers(self.project)
        stamps = [_modified(path) for path in self.cache["layers"]]
        if self._settings is None or self._settings[0] != stamps:
            self._settings = stamps, config.load(self.project)
        return self._settings[1]

    @property
    def store(self) -> Database:
        db = self._held(self.store_path)
        if db:
            return db
        folder.exclude_from_git(self.project)
        return self._open(self.store_path, self.project.mirror)

    def store_for(self, visibility: str) -> Database:
        if visibility != "global":
            return self.store
        path, copy = self._global_files
        return self._held(path) or self._open(path, copy)

    def stores(self) -> list[Database]:
        """The project's store, then this person's global one if there is one."""
        if any(map(os.path.exists, self._global_files)):
            return [self.store, self.store_for("global")]
        return [self.store]

    def writable(self, db: Database, added: list[Op]) -> AbstractContextManager[None]:
        """The transaction in which `added` is written. A TeamWorkspace has more to do."""
        return db.transaction()

    def find(self, reference: str) -> Record | None:
        """A memory by id, alias, URI or the start of an id."""
        id = reference.strip().lower().removeprefix(URI_PREFIX).encode(errors="replace").decode()
        for db in self.stores():
            record = memories.get(db, id)
            if record:
                return record
        if len(id) < _MIN_PREFIX:
            return None
        found = [record for db in self.stores() for record in memories.starting_with(db, id)]
        if len(found) != 1:
            return None
        return found[0]

    def require(self, reference: str) -> Record:
        record = self.find(reference)
        if record:
            return record
        raise PmError(
            "NOT_FOUND", f"no memory has the id {safe_repr(reference)}. Search for it first."
        )

    def require_memory(self, reference: str) -> Record:
        """Like `require`, for a change: the graph's entities have tools of their own."""
        record = self.require(reference)
        if record.type == "entity":
            raise invalid(f"{record.id} is an entity. Change it with the graph tools.")
        return record

    @cached_property
    def _global_files(self) -> tuple[Path, Path]:
        return global_store_path(), global_mirror_path()

    def _ending_here(self, record: Record) -> Json | None:
        from pm_memory.store.branches import view  # most stores never need it

        return view.ending_here(self, record.endings)

    def _open(self, path: Path, copy: Path) -> Database:
        if not path.exists():
            folder.prepare(path.parent)
        db = open_store(path, copy, self.wait)
        memories.view_from(db, self._ending_here)
        try:
            self._recover(db)
        except BaseException:
            db.close()
            raise
        self._databases[path] = db
        return db

    def _recover(self, db: Database) -> None:
        """Most openings find nothing to do, so the code for it loads only when they do."""
        if not mirror.in_step(db) or db.meta("rebuild"):
            from pm_memory.store.recovery import recover

            recover(db, self.project, allow_slow_work=self.allow_slow_work)
        if self.allow_slow_work and not db.frozen and oplog.has_unfinished_work(db):
            from pm_memory.store.unfinished import finish

            # On a full disk or behind a long lock, it is left for the next opening.
            with suppress(sqlite3.OperationalError, OSError, PmError):
                finish(db, self.project)


def global_store_path() -> Path:
    return home() / "global" / "memory.db"


def global_mirror_path() -> Path:
    return global_store_path().with_name("log.jsonl")


def has_global_store() -> bool:
    """Whether it exists, or can be restored."""
    path = global_store_path()
    return path.exists() or path.with_name("log.jsonl").exists()


def _modified(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
