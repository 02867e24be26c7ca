"""Some clients read no answer to a prompt. What it points to arrives after the next tool call."""

from pm_memory.clients.events import Answer, Event
from pm_memory.core.delivery import context as contexts
from pm_memory.core.delivery import scorer, wording
from pm_memory.core.delivery.offer import claim, trace, unless_unwritable
from pm_memory.core.delivery.scorer import Sighting
from pm_memory.core.memories import render
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace

_UNANSWERED = "unanswered prompt "  # starts the agent name under which its evidence is kept


def keep(ws: Workspace, event: Event, sightings: dict[str, Sighting]) -> None:
    name = _UNANSWERED + event.agent
    with unless_unwritable(), contexts.changing(ws, event.session, name) as unanswered:
        unanswered.evidence = scorer.combined({}, sightings)


def deliver(ws: Workspace, event: Event) -> Answer:
    name = _UNANSWERED + event.agent
    with unless_unwritable():
        if not contexts.read(ws, event.session, name).evidence:
            return Answer()
        with contexts.changing(ws, event.session, name) as unanswered:
            evidence, unanswered.evidence = unanswered.evidence, {}
        sightings = {id: Sighting(strengths, {""}) for id, strengths in evidence.items()}
        with contexts.changing(ws, event.session, event.agent) as context:
            context.evidence = scorer.combined(scorer.faded(context.evidence), sightings)
            is_first = not context.shown
            choices = claim(ws, event, context, sightings, memories.entry_count(ws.stores()))
            if not choices:
                return Answer()
            text = render.framed(wording.lines(ws, choices), with_warning=is_first)
            trace(
                ws, event, "delivery", text, {}, [wording.explained(each, []) for each in choices]
            )
        return Answer(text)
    return Answer()
