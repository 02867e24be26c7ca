"""A workspace in which nothing exists but what the team may see.

It does not rely on each query to leave private rows out. Every table of the store is hidden behind
a temporary view of the same name, which SQLite finds first, and a table that is not named here
reads as empty. The databases beside the store, such as the inbox, are empty too.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from pm_memory.base import config, paths
from pm_memory.errors import PmError
from pm_memory.model import Record
from pm_memory.store.db import Database
from pm_memory.store.log.ops import Op
from pm_memory.store.workspace import Workspace


def _is_team(column: str) -> str:
    """An item has the visibility of its operations, which all have the same."""
    return (
        "(SELECT o.visibility FROM main.op_targets x JOIN main.ops o USING (seq) "
        f"WHERE x.target = t.{column} LIMIT 1) = 'team'"
    )


# The rows of each table `t` that are the team's.
_TEAM_ROWS = {
    "ops": "t.visibility = 'team'",
    "items": _is_team("id"),
    "aliases": _is_team("id"),
    "memories": _is_team("id"),
    "memory_files": _is_team("id"),
    "memory_scopes": _is_team("id"),
    "successions": _is_team("id"),
    "requests": f"t.item IS NULL OR {_is_team('item')}",
}
# The graph is all the team's. The keyword index is reached only through `memories`.
_WHOLE_TABLES = ("meta", "op_targets", "graph_", "entries", "entry_", "terms")
_SHARED_DATABASES = ("documents",)
_PERSONAL_SETTINGS_IN_USE = ("model.",)


class TeamWorkspace(Workspace):
    team_only = True

    @classmethod
    def like(cls, ws: Workspace) -> Self:
        view = cls(ws.project, ws.source, ws.cwd)
        view.long_lived = ws.long_lived
        return view

    @property
    def settings(self) -> config.Settings:
        """Without the owner's collections, remotes and transcript sources."""
        values = dict(super().settings.values)
        for name, setting in config.SETTINGS.items():
            if not setting.team and not name.startswith(_PERSONAL_SETTINGS_IN_USE):
                values[name] = setting.default
        values["documents.exclude"] = [*values["documents.exclude"], paths.PERSONAL_FILES]
        return config.Settings(values, [])

    def store_for(self, visibility: str) -> Database:
        self._require_team(visibility)
        return self.store

    def stores(self) -> list[Database]:
        return [self.store]

    def _require_team(self, visibility: str) -> None:
        if visibility != "team":
            raise PmError(
                "NOT_SHARED", "this server has team memory only. Save with `visibility` team."
            )

    def find(self, reference: str) -> Record | None:
        record = super().find(reference)  # during a write, this sees the whole store
        if record and record.visibility == "team":
            return record
        return None

    def disposable(self, name: str, schema: str, version: int) -> Database:
        if name in _SHARED_DATABASES:
            return super().disposable(name, schema, version)
        path = self.project.store_dir / f"{name}.db"
        if path not in self._databases:
            db = sqlite3.connect(
                ":memory:", isolation_level=None, check_same_thread=False, factory=Database
            )
            db.path, db.cache = path, {}
            db.script(schema + "\n")
            self._databases[path] = db
        return self._databases[path]

    @contextmanager
    def writable(self, db: Database, added: list[Op]) -> Iterator[None]:
        """A view cannot be written to, so the writer gets the tables themselves."""
        if db.in_transaction:
            yield
            return
        for name in db.column("SELECT name FROM sqlite_temp_schema WHERE type = 'view'"):
            db.execute(f"DROP VIEW temp.{name}")
        try:
            with db.transaction():
                yield
                for op in added:
                    self._require_team(op.visibility)
        finally:
            self._hide_or_close(db)

    def _open(self, path: Path, copy: Path) -> Database:
        db = super()._open(path, copy)
        self._hide_or_close(db)
        return db

    def _hide_or_close(self, db: Database) -> None:
        try:
            _hide_private_rows(db)
        except BaseException:
            self.close()
            raise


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
