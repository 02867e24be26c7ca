"""Guards: one person's choice that edits under a rule always ask, or are always denied.

A guard is a private item of its own, so it is as durable as a memory and never syncs.
"""

from pm_memory.errors import invalid
from pm_memory.model import Json
from pm_memory.store.db import Database
from pm_memory.store.kind import Kind
from pm_memory.store.log.fold import Item

MODES = ("ask", "deny", "off")


def _check(content: Json) -> None:
    if not isinstance(content.get("memory"), str) or content.get("mode") not in MODES:
        raise invalid("a guard needs a `memory` and a `mode`.")


def _put(db: Database, item: Item) -> None:
    _drop(db, item.id)
    is_from_teammate = item.versions[0].visibility == "team"  # pm itself never shares a guard
    if item.content["mode"] != "off" and not is_from_teammate:
        row = (item.id, item.content["memory"], item.content["mode"])
        db.execute("INSERT INTO guards VALUES (?, ?, ?)", row)


def _drop(db: Database, id: str) -> None:
    db.execute("DELETE FROM guards WHERE id = ?", (id,))


KIND = Kind(_check, _put, _drop, tables=("guards",))


def modes(db: Database) -> dict[str, str]:
    """The guards in force, by their memories' ids."""
    query = "SELECT a.id, g.mode FROM guards g JOIN aliases a ON a.alias = g.memory"
    return dict(db.execute(query).fetchall())
