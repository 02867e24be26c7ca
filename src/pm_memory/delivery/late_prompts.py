"""Some clients read no answer to a prompt. What it points to arrives after the next tool call."""

from pm_memory.clients.events import Answer, Event
from pm_memory.delivery import context as contexts
from pm_memory.delivery import scorer
from pm_memory.delivery.offer import offer_kept
from pm_memory.delivery.recording import unless_unwritable
from pm_memory.delivery.scorer import Sighting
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
        return Answer(offer_kept(ws, event, evidence))
    return Answer()
