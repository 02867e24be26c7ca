"""What a new conversation is told about the last one."""

from pm_memory.clients.events import Event
from pm_memory.store.workspace import Workspace


def opening_lines(ws: Workspace, event: Event) -> list[str]:
    """The lines that the start pack keeps room for. Stored text in them must be quoted."""
    return []
