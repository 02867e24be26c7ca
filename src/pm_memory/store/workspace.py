"""One caller's view of a project: its stores, its settings, and who is asking.

Every front end opens one and passes it to the core. It serves one thread at a time.
"""

import os
from pathlib import Path
from typing import Any, Self

from pm_memory.base import config
from pm_memory.base.memory import URI_PREFIX, Record
from pm_memory.base.project import Project, find_project, home
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import PmError, invalid
from pm_memory.store import folder, memories, mirror
from pm_memory.store.db import Database, open_disposable
from pm_memory.store.migrations import open_store

_MIN_PREFIX = 4


class Workspace:
    def __init__(self, project: Project, source: str, cwd: Path | None = None) -> None:
        self.project = project
        self.cwd = cwd or project.root
        self.source = source  # agent, cli, hook, ui or api
        self.caller: str | None = None  # the client's name, from the connection
        self.session: str | None = None
        self.read_only = False
        self.wait = 15.0  # seconds to wait for a lock
        self.allow_slow_work = True  # false in hooks, which leave long repairs to other processes
        self.long_lived = False  # true in a server: it loads the model and embeds in the background
        self.cache: dict[str, Any] = {}
        self._databases: dict[Path, Database] = {}
        self._settings: tuple[list[int], config.Settings] | None = None

    @classmethod
    def open(cls, path: str | Path | None = None, *, source: str) -> Self:
        project = find_project(path)
        project.require_initialised()
        return cls(project, source, Path(os.path.realpath(os.path.expanduser(path or "."))))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._databases:
            self._databases.popitem()[1].close()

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
    def store_path(self) -> Path:
        return self.project.store_dir / "memory.db"

    @property
    def store(self) -> Database:
        if db := self._held(self.store_path):
            return db
        folder.exclude_from_git(self.project)
        return self._open(self.store_path, self.project.mirror)

    def store_for(self, visibility: str) -> Database:
        if visibility != "global":
            return self.store
        path = global_store_path()
        return self._held(path) or self._open(path, path.with_name("log.jsonl"))

    def stores(self) -> list[Database]:
        """The project's store, then this person's global one if there is one."""
        return [self.store, *([self.store_for("global")] if global_store_path().exists() else [])]

    def disposable(self, name: str, schema: str, version: int) -> Database:
        """A database beside the store, for what can be worked out again."""
        path = self.project.store_dir / f"{name}.db"
        if not self._held(path):
            if not path.exists():
                folder.exclude_from_git(self.project)
                folder.prepare(path.parent)
            self._databases[path] = open_disposable(path, schema, version, self.wait)
            self._databases[path].cache["long_lived"] = self.long_lived
        return self._databases[path]

    def find(self, reference: str) -> Record | None:
        """A memory by id, alias, URI or the start of an id."""
        id = reference.strip().lower().removeprefix(URI_PREFIX).encode(errors="replace").decode()
        for db in self.stores():
            if record := memories.get(db, id):
                return record
        if len(id) < _MIN_PREFIX:
            return None
        found = [record for db in self.stores() for record in memories.starting_with(db, id)]
        return found[0] if len(found) == 1 else None

    def require(self, reference: str) -> Record:
        if record := self.find(reference):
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

    def _held(self, path: Path) -> Database | None:
        db = self._databases.get(path)
        if db and not db.in_transaction and db.was_replaced():
            self._databases.pop(path).close()
            return None
        return db

    def _open(self, path: Path, copy: Path) -> Database:
        if not path.exists():
            folder.prepare(path.parent)
        db = open_store(path, copy, self.wait)
        try:
            if db.meta("traces") or db.meta("rebuild") or not mirror.in_step(db):
                from pm_memory.store.recovery import recover

                recover(db, allow_slow_work=self.allow_slow_work)
        except BaseException:
            db.close()
            raise
        self._databases[path] = db
        return db


def global_store_path() -> Path:
    return home() / "global" / "memory.db"


def _modified(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
