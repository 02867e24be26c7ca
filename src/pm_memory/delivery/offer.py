"""Delivering what an event points to: score it, leave out what was shown, word it and trace it."""

from pm_memory.clients.events import Answer, Event
from pm_memory.delivery import context as contexts
from pm_memory.delivery import scorer, wording
from pm_memory.delivery.context import Context
from pm_memory.delivery.recording import trace, unless_unwritable
from pm_memory.delivery.scorer import Choice, Evidence, Sighting
from pm_memory.delivery.signals import Matcher, Observation
from pm_memory.memories import render
from pm_memory.model import Json, Record
from pm_memory.packs.loaded import Loaded
from pm_memory.store import memories, traces
from pm_memory.store.deliveries import deliveries
from pm_memory.store.workspace import Workspace

_REQUEST_WORDS = 3  # a prompt with fewer, such as "yes, go on", continues the last request
_TRACED_EVIDENCE = 12


def offer(ws: Workspace, event: Event, matcher: Matcher, observations: list[Observation]) -> Answer:
    sightings = scorer.sight(matcher, observations)
    is_request = event.moment == "prompt" and observations[0].length >= _REQUEST_WORDS
    if not sightings and not is_request:
        return Answer()
    # If it cannot be recorded it is not said: the same memory would arrive on every call.
    with unless_unwritable():
        with contexts.changing(ws, event.session, event.agent) as context:
            earlier = scorer.faded(context.evidence) if is_request else context.evidence
            context.evidence = scorer.combined(earlier, sightings)
            is_first = not context.shown
            choices = _claim(ws, event, context, sightings, matcher.store_size)
        answer = _answer(ws, choices, observations, is_first)
        if choices or is_request:  # a request that got nothing can be labelled `missing`
            situation = _situation(observations, earlier, sightings)
            shown = [wording.explained(choice, observations) for choice in choices]
            trace(ws, event, "delivery", answer.context, situation, shown)
        return answer
    return Answer()


def offer_kept(ws: Workspace, event: Event, evidence: Evidence) -> str:
    """The same for a request that could not be answered when it came. Its words are gone by now."""
    sightings = {id: Sighting(strengths, {""}) for id, strengths in evidence.items()}
    with contexts.changing(ws, event.session, event.agent) as context:
        context.evidence = scorer.combined(scorer.faded(context.evidence), sightings)
        is_first = not context.shown
        choices = _claim(ws, event, context, sightings, memories.entry_count(ws.stores()))
    if not choices:
        return ""
    text = render.framed(wording.lines(ws, choices), with_warning=is_first)
    trace(ws, event, "delivery", text, {}, [wording.explained(each, []) for each in choices])
    return text


def _claim(
    ws: Workspace, event: Event, context: Context, sightings: dict[str, Sighting], store_size: int
) -> list[Choice]:
    """The choices that this context lacks, now marked as shown."""
    loaded = Loaded(ws)
    if event.tool.kind == "read":
        naming = [id for id, sighting in sightings.items() if sighting.names_file]
        for record in loaded.with_their_files(naming):
            context.mark(record, "whole")

    def load(id: str) -> Record | None:
        record = ws.find(id)
        if not record or record.id != id or not loaded.lacks(record):
            return None
        # Pins and severe rules come at the start, and would then hold every place at their files.
        if record.standing and context.has(record, "whole"):
            return None
        return record

    unwanted = traces.unwanted_cues(deliveries(ws), sightings)
    choices = scorer.choose(
        sightings, context.evidence, load=load, unwanted=unwanted, store_size=store_size
    )
    new = [choice for choice in choices if not context.has(choice.record, choice.form)]
    for choice in new:
        context.mark(choice.record, choice.form)
    return new


def _answer(
    ws: Workspace, choices: list[Choice], observations: list[Observation], is_first: bool
) -> Answer:
    if not choices:
        return Answer()
    text = render.framed(wording.lines(ws, choices), with_warning=is_first)
    if not ws.settings.get("hooks.notice"):
        return Answer(text)
    return Answer(text, wording.notice(choices, observations))


def _situation(
    observations: list[Observation], earlier: Evidence, sightings: dict[str, Sighting]
) -> Json:
    """All that scoring this event again needs."""
    paths = sorted({observation.path for observation in observations if observation.path})
    terms = dict.fromkeys(cue.term for observation in observations for cue in observation.cues)
    carried = sorted(earlier.keys() & sightings.keys(), key=lambda id: -scorer.points(earlier[id]))
    return {
        "cues": [*terms, *paths],
        "paths": paths,
        "observations": observations,
        "earlier": {id: earlier[id] for id in carried[:_TRACED_EVIDENCE]},
    }
