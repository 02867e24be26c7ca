"""What the store must know about one kind of item. `kinds.py` lists them."""

from collections.abc import Callable
from typing import NamedTuple

from pm_memory.model import Json
from pm_memory.store.db import Database
from pm_memory.store.log.fold import Item


class Kind(NamedTuple):
    check: Callable[[Json], None]  # raises PmError unless the content is safe to write to tables
    put: Callable[[Database, Item], None]  # inserts or replaces the item's rows
    drop: Callable[[Database, str], None]
    tables: tuple[str, ...]  # emptied before a rebuild
    # Whether a retired item still owns its key, so that saving it again revives it.
    revivable: bool = True
    # Updates the rows that depend on more than one item.
    after_changes: Callable[[Database], None] | None = None
