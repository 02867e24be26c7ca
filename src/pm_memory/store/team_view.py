"""What a caller with `team_only` sees: nothing exists but what is the team's.

It does not rely on each query to leave private rows out. Every table of the store is hidden behind
a temporary view of the same name, which SQLite finds first, and a table that is not named here
reads as empty. The databases beside the store, such as the inbox, are empty too.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pm_memory.base import config, paths
from pm_memory.errors import PmError
from pm_memory.store.db import Database
from pm_memory.store.log.ops import Op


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
SHARED_DATABASES = ("documents",)
_PERSONAL_SETTINGS_IN_USE = ("model.",)


def without_personal(settings: config.Settings) -> config.Settings:
    """Without the owner's collections, remotes and transcript sources."""
    values = dict(settings.values)
    for name, setting in config.SETTINGS.items():
        if not setting.team and not name.startswith(_PERSONAL_SETTINGS_IN_USE):
            values[name] = setting.default
    values["documents.exclude"] = [*values["documents.exclude"], paths.PERSONAL_FILES]
    return config.Settings(values, [])


def require_team(visibility: str) -> None:
    if visibility != "team":
        raise PmError(
            "NOT_SHARED", "this server has team memory only. Save with `visibility` team."
        )


def empty_database(path: Path, schema: str) -> Database:
    """A stand-in, in memory, for the owner's database at `path`."""
    db = sqlite3.connect(
        ":memory:", isolation_level=None, check_same_thread=False, factory=Database
    )
    db.path, db.cache = path, {}
    db.script(schema + "\n")
    return db


@contextmanager
def writable(db: Database, added: list[Op]) -> Iterator[None]:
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
                require_team(op.visibility)
    finally:
        try:
            hide_private_rows(db)
        except BaseException:
            db.inode = 0  # it counts as replaced, so its workspace opens another connection
            raise


def hide_private_rows(db: Database) -> None:
    tables = db.execute(
        "SELECT name, sql FROM main.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    ).fetchall()
    for name, sql in tables:
        if name.startswith(_WHOLE_TABLES):
            continue
        columns = "t.*" if "WITHOUT ROWID" in sql else "t.*, t.rowid AS rowid"
        rows = _TEAM_ROWS.get(name, "0")
        db.execute(f"CREATE TEMP VIEW {name} AS SELECT {columns} FROM main.{name} t WHERE {rows}")
