"""After an edit: asking the agent whether the memories about what it changed still hold."""

from pm_memory.clients.events import Event
from pm_memory.core.freshness.edited import just_changed
from pm_memory.core.memories import render
from pm_memory.store.workspace import Workspace

_REQUEST = (
    "Your edit changed code that the memory above is about. When the change is finished, call "
    "update_memory for each: `confirm` if it still holds, else `edit` or `retire`."
)


def request(ws: Workspace, event: Event) -> list[str]:
    """The lines to add to the hook's answer, if any."""
    can_answer = event.takes_context and event.captures and ws.settings.get("hooks.files")
    records = just_changed(ws, event) if can_answer else []
    if not records:
        return []
    return [render.framed([render.entry(record) for record in records]), _REQUEST]
