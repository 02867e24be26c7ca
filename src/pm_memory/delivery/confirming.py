"""After an edit: asking the agent whether the memories about what it changed still hold."""

from pm_memory.clients.events import Answer, Event
from pm_memory.freshness.edited import just_changed
from pm_memory.memories import render
from pm_memory.store.workspace import Workspace


def with_request(ws: Workspace, event: Event, answer: Answer) -> Answer:
    """The hook's answer, and the request if there is one to make."""
    can_reply = event.takes_context and event.captures and ws.settings.get("hooks.files")
    records = just_changed(ws, event) if can_reply else []
    if not records:
        return answer
    unshown = [record for record in records if render.tag(record) not in answer.context]
    if unshown:
        answer = answer.adding(render.framed([render.entry(record) for record in unshown]))
    return answer.adding(
        f"pm: your edit changed code that {', '.join(record.id for record in records)} is about. "
        "When the change is finished, call update_memory: `confirm` if the memory still holds, "
        "else `edit` or `retire`."
    )
