"""One caller's view of a project: its stores, its settings, and who is asking.

Every front end opens one and passes it to the core. It serves one thread at a time.

For a caller with `team_only`, nothing exists but what is the team's. That does not rely on each
query to leave private rows out. Every table of the store is hidden behind a temporary view of the
same name, which SQLite finds first, and a table that is not in `_TEAM_ROWS` reads as empty. The
databases beside the store, such as the inbox, are empty too.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from pm_memory.base import config, paths
from pm_memory.base.files import size_of, stamp_of
from pm_memory.base.project import Project, find_project, global_file
from pm_memory.errors import PmError, invalid
from pm_memory.model import MIN_PREFIX, URI_PREFIX, Caller, CallerKind, Record
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import folder, memories, mirror, oplog
from pm_memory.store.db import Database, empty_database
from pm_memory.store.local import LocalState
from pm_memory.store.log import Op
from pm_memory.store.migrations import open_store


class Workspace(LocalState):
    def __init__(self, project: Project, caller: Caller, cwd: Path | None = None) -> None:
        super().__init__(project, caller)
        self.cwd = cwd or project.root
        self.store_path = self.project.store_dir / "memory.db"
        # A hook shows memories alone, and needs its settings and its notes of the conversation.
        self._hides_personal_files = caller.team_only and caller.kind != "hook"

    @classmethod
    def open(
        cls,
        path: str | Path | None = None,
        caller: Caller | None = None,
        *,
        source: CallerKind = "cli",
    ) -> Self:
        project = find_project(path)
        project.require_initialised()
        cwd = Path(os.path.realpath(os.path.expanduser(path or ".")))
        return cls(project, caller or Caller(source), cwd)

    def lent_to(self, caller: Caller, cwd: Path | None = None) -> Self:
        """A workspace for another caller or folder, on this one's connections and caches."""
        assert caller.team_only == self.caller.team_only  # a connection shows one of the two
        lent = type(self)(self.project, caller, cwd or self.cwd)
        lent._databases, lent._cache = self._databases, self._cache
        return lent

    def reopened(self, *, team_only: bool) -> Self:
        """The same caller's workspace, with connections of its own. Close it after use."""
        return type(self)(self.project, self.caller._replace(team_only=team_only), self.cwd)

    @property
    def settings(self) -> config.Settings:
        settings = self.cached(_Files).settings()
        if not self._hides_personal_files:
            return settings
        values = dict(settings.values)  # less the owner's collections, remotes and transcripts
        for name, setting in config.SETTINGS.items():
            if not setting.team and not name.startswith("model."):
                values[name] = setting.default
        values["documents.exclude"] = [*values["documents.exclude"], paths.PERSONAL_FILES]
        return config.Settings(values, [])

    def disposable(
        self, name: str, schema: str, version: int, kept: tuple[str, ...] = ()
    ) -> Database:
        if not self._hides_personal_files or name == "documents":
            return super().disposable(name, schema, version, kept)
        path = self.project.store_dir / f"{name}.db"
        if path not in self._databases:
            self._databases[path] = empty_database(path, schema)
        return self._databases[path]

    @property
    def store(self) -> Database:
        db = self._held(self.store_path)
        if not db:
            folder.exclude_from_git(self.project)
            db = self._open(self.store_path, self.project.mirror)
        if memories.any_ended_on_a_branch(db):
            from pm_memory.store.branch_view import View  # most stores never need it

            self.cached(View).update(self, db)
        return db

    def store_for(self, visibility: str) -> Database:
        if self.caller.team_only:
            _require_team(visibility)
        if visibility != "global":
            return self.store
        path, copy = self.cached(_Files).global_store
        return self._held(path) or self._open(path, copy)

    def stores(self) -> list[Database]:
        return [self.store_for(visibility) for visibility in self.store_files()]

    def store_files(self) -> dict[str, tuple[Path, Path]]:
        """The project's store and the copy of its log, then the global ones if either exists."""
        files = {"team": (self.store_path, self.cached(_Files).mirror)}
        personal = self.cached(_Files).global_store
        if not self.caller.team_only and any(map(os.path.exists, personal)):
            files["global"] = personal
        return files

    @contextmanager
    def writable(self, db: Database, added: list[Op]) -> Iterator[None]:
        """The transaction in which `added` is written. It gets the tables, not the team's views."""
        if not self.caller.team_only or db.in_transaction:
            with db.transaction():
                yield
            return
        for name in db.column("SELECT name FROM sqlite_temp_schema WHERE type = 'view'"):
            db.execute(f"DROP VIEW temp.{name}")
        try:
            with db.transaction():
                yield
                for op in added:
                    _require_team(op.visibility)
        finally:
            try:
                _hide_private_rows(db)
            except BaseException:
                db.inode = 0  # it counts as replaced, so its workspace opens another connection
                raise

    def find(self, reference: str) -> Record | None:
        """A memory by id, alias, URI or the start of an id."""
        id = reference.strip().lower().removeprefix(URI_PREFIX).encode(errors="replace").decode()
        found = list(filter(None, (memories.get(db, id) for db in self.stores())))[:1]
        if not found and len(id) >= MIN_PREFIX:
            found = [record for db in self.stores() for record in memories.starting_with(db, id)]
        if self.caller.team_only:  # during a write, the team's view is the whole store
            found = [record for record in found if record.visibility == "team"]
        return found[0] if len(found) == 1 else None

    def require(self, reference: str) -> Record:
        record = self.find(reference)
        if not record:
            id = safe_repr(reference)
            raise PmError("NOT_FOUND", f"no memory has the id {id}. Search for it first.")
        return record

    def require_memory(self, reference: str) -> Record:
        """Like `require`, for a change: the graph's entities have tools of their own."""
        record = self.require(reference)
        if record.type == "entity":
            raise invalid(f"{record.id} is an entity. Change it with the graph tools.")
        return record

    def _open(self, path: Path, copy: Path) -> Database:
        if not path.exists():
            folder.prepare(path.parent)
        db = open_store(path, copy, self.caller.wait)
        self._databases[path] = db
        try:
            if not mirror.in_step(db) or db.meta("rebuild"):
                from pm_memory.store.recovery import recover  # most openings need none of it

                recover(db, self.project, allow_slow_work=self.caller.allow_slow_work)
            # On a full disk or behind a long lock, it is left for the next opening.
            with suppress(sqlite3.OperationalError, OSError, PmError):
                self._erase_what_is_due(db)
            if self.caller.team_only:
                _hide_private_rows(db)
        except BaseException:
            self._databases.pop(path).close()
            raise
        return db

    def _erase_what_is_due(self, db: Database) -> None:
        if db.frozen:
            return
        has_time = self.caller.allow_slow_work or mirror.is_short(db)
        is_behind = db.path == self.store_path and not self.caller.team_only
        if is_behind:
            purged = size_of(global_file(oplog.GLOBAL_PURGES))
            is_behind = purged != (db.meta(oplog.PURGES_APPLIED) or 0)
        # Each expiry writes the copy of the log anew, so a large store does it once a day.
        today = int(time.time() // 86400)
        expired = []
        if has_time and (db.meta("expired on") != today or mirror.is_short(db)):
            expired = memories.expired_summaries(db)
        if not (is_behind or expired or (has_time and oplog.has_unfinished_work(db))):
            return
        from pm_memory.store import purge  # most openings need none of it

        if is_behind:
            purge.catch_up_with_global_purges(self, db)
        if expired:
            purge.expire(db, expired)
            db.set_meta("expired on", today)
        if has_time:
            purge.finish(db, self.project)


def _is_team(column: str) -> str:
    """An item has the visibility of its operations, which all have the same."""
    return (
        "(SELECT o.visibility FROM main.op_targets x JOIN main.ops o USING (seq) "
        f"WHERE x.target = t.{column} LIMIT 1) = 'team'"
    )


# A memory that was made private leaves a retired copy with the same text.
_WAS_MOVED = (
    "t.status = 'retired' AND EXISTS (SELECT 1 FROM main.op_targets x JOIN main.ops o USING (seq) "
    "WHERE x.target = t.id AND json_extract(o.payload, '$.source.movedTo') IS NOT NULL)"
)
# The rows of each table `t` that are the team's.
_TEAM_ROWS = {
    "ops": "t.visibility = 'team'",
    "items": _is_team("id"),
    "aliases": _is_team("id"),
    "memories": f"{_is_team('id')} AND NOT ({_WAS_MOVED})",
    "memory_files": _is_team("id"),
    "memory_scopes": _is_team("id"),
    "successions": _is_team("id"),
    "requests": f"t.item IS NULL OR {_is_team('item')}",
}
# The graph is all the team's. The keyword index is reached only through `memories`.
_WHOLE_TABLES = ("meta", "op_targets", "graph_", "entries", "entry_", "terms")


def _require_team(visibility: str) -> None:
    if visibility != "team":
        raise PmError(
            "NOT_SHARED", "this server has team memory only. Save with `visibility` team."
        )


def _hide_private_rows(db: Database) -> None:
    tables = db.execute(
        "SELECT name, sql FROM main.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    ).fetchall()
    for name, sql in tables:
        if name.startswith(_WHOLE_TABLES):
            continue
        columns = "t.*" if "WITHOUT ROWID" in sql else "t.*, t.rowid AS rowid"
        rows = _TEAM_ROWS.get(name, "0")
        db.execute(f"CREATE TEMP VIEW {name} AS SELECT {columns} FROM main.{name} t WHERE {rows}")


class _Files:
    """Where a workspace's settings and stores are. Joining paths for every use is slow."""

    def __init__(self, ws: Workspace) -> None:
        self.global_store = global_file("memory.db"), global_file("log.jsonl")
        self.mirror = ws.project.mirror
        self._project = ws.project
        self._layers = config.layers(ws.project)
        self._loaded: tuple[object, config.Settings] | None = None

    def settings(self) -> config.Settings:
        """As their files stand now."""
        stamps = list(map(stamp_of, self._layers))
        if self._loaded is None or self._loaded[0] != stamps:
            self._loaded = stamps, config.load(self._project)
        return self._loaded[1]
