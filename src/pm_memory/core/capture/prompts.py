"""What is kept of a prompt."""

from pm_memory.clients.events import Event
from pm_memory.core.capture import work_log
from pm_memory.store.workspace import Workspace


def on_prompt(ws: Workspace, event: Event) -> list[str]:
    """Returns the lines that ask something of the agent, to go with this prompt."""
    work_log.note(ws, event.session, "prompted")
    return []
