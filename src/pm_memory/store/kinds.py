"""The kinds of item that this version turns into rows. The log carries any others unread."""

from pm_memory.store import guards, memory_rows
from pm_memory.store.graph import rows
from pm_memory.store.kind import Kind

KINDS: dict[str, Kind] = {"memory": memory_rows.KIND, "guard": guards.KIND, **rows.KINDS}
