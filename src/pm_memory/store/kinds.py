"""The kinds of item in the log, and how each becomes rows that can be queried."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from pm_memory.base.memory import Json
from pm_memory.store.db import Database
from pm_memory.store.log.fold import Item


class Kind(NamedTuple):
    # Raises PmError unless a payload's content is safe to project.
    check: Callable[[Json], None]
    put: Callable[[Database, Item], None]  # insert or replace
    drop: Callable[[Database, str], None]
    tables: tuple[str, ...]  # emptied before a rebuild
    # Whether a retired item still owns its key, so that saving it again revives it.
    revivable: bool = True
    # Runs after each batch of changes, for rows that depend on more than one item.
    settle: Callable[[Database], None] | None = None


@cache
def kinds() -> dict[str, Kind]:
    from pm_memory.store import guards, memory_rows
    from pm_memory.store.graph import rows

    return {"memory": memory_rows.KIND, "guard": guards.KIND, **rows.KINDS}
