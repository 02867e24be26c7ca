"""The outcomes of writes that carried a request id, as they go into the mirror and come back.

They are not operations, because they belong to this clone alone and are never synced or exported.
"""

import json
from collections.abc import Callable
from typing import Any

from pm_memory.model import Json
from pm_memory.store import oplog
from pm_memory.store.db import Database
from pm_memory.store.log.ops import dumps, is_name


def last_row(db: Database) -> int:
    return int(db.value("SELECT max(rowid) FROM requests") or 0)


def after(db: Database, row: int) -> list[Json]:
    """The requests that were recorded since `last_row` gave `row`, as entries of the mirror."""
    rows = db.execute("SELECT id, hash, item, result FROM requests WHERE rowid > ?", (row,))
    return [
        {"request": id, "hash": hash, "item": item, "result": json.loads(result or "null")}
        for id, hash, item, result in rows
    ]


def is_request(entry: Any) -> bool:
    return isinstance(entry, dict) and "request" in entry and "id" not in entry


def restore(db: Database, entry: Json, clean: Callable[[Json], Json]) -> None:
    """Take in an entry of the mirror. One that is malformed is left out."""
    id, hash, item, result = map(entry.get, ("request", "hash", "item", "result"))
    if not (is_name(id) and is_name(hash) and (item is None or is_name(item))):
        return
    stored = None
    if isinstance(result, dict) and not (item and oplog.is_purged(db, item)):
        stored = dumps(clean(result))
    db.execute("INSERT OR IGNORE INTO requests VALUES (?, ?, ?, ?)", (id, hash, item, stored))
