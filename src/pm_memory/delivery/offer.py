"""Delivering what an event points to: score it, leave out what was shown, word it and trace it."""

from collections.abc import Callable
from typing import NamedTuple

from pm_memory.clients.events import Answer, Event
from pm_memory.delivery import context as contexts
from pm_memory.delivery import start, weights
from pm_memory.delivery.context import Context, trace, unless_unwritable
from pm_memory.delivery.loaded import Loaded
from pm_memory.delivery.pack import HOOK_TOKENS, Packer, names_files
from pm_memory.delivery.weights import Evidence, Signal, Strengths
from pm_memory.freshness.tied import just_changed
from pm_memory.memories import render
from pm_memory.model import Json, Record, clip, counted
from pm_memory.store import memories, traces
from pm_memory.store.traces import Form, Shown, deliveries
from pm_memory.store.workspace import Workspace

_REMEMBERED = 150  # memories whose evidence a conversation keeps
_FAINT = 0.02
_MOST_MATCHES = 60  # records that the words of one event may load
_TRACED_EVIDENCE = 12
_REASONS: dict[Signal, str] = {
    "prompt": "shares words with the request",
    "output": "shares words with a failing command",
    "edit": "shares words with an edit",
    "edited_path": "shares words with the name of an edited file",
    "read_path": "shares words with the name of an opened file",
    "edited_file": "names an edited file",
    "read_file": "names a file that was opened or mentioned",
}


class Clues(NamedTuple):
    """What one event says about memories. `matching.py` finds them."""

    evidence: Evidence
    cues: dict[str, set[str]]  # by id: the terms and paths that it shares with the event
    situation: Json  # all that scoring the event again needs
    is_request: bool = False  # a new one, and not "yes, go on"


NO_CLUES = Clues({}, {}, {})


class Choice(NamedTuple):
    record: Record
    form: Form
    heading: str = ""


def offer(ws: Workspace, event: Event, clues: Clues = NO_CLUES, beside: str = "") -> Answer:
    """What is new, due or pointed to, in the room that the text `beside` it leaves.

    If it cannot be recorded it is not said: the same memory would arrive on every call.
    """
    with unless_unwritable():
        context = contexts.read(ws, event.session, event.agent)
        news = ""
        if event.takes_context and start.has_news(ws, context):
            news = start.news(ws, event, context)
        is_asked = clues.is_request or event.moment == "prompt"
        if not (clues.evidence or is_asked or context.due):
            return Answer(news)
        found = _heeding_labels(ws, clues)
        with contexts.changing(ws, event.session, event.agent) as context:
            if clues.is_request:
                context.evidence = _faded(context.evidence)
                context.wholes = context.spare_titles = 0
            earlier = context.evidence
            context.evidence = combined(earlier, found)
            context.due += found
            if not event.takes_context:  # it comes with the next event that does
                return Answer()
            is_first = not context.shown
            choices = _claim(ws, event, context)
        room = HOOK_TOKENS - render.tokens(beside + news)
        text = _worded(ws, event, context, choices, room, is_first)
        if choices or is_asked:  # a request that got nothing can be labelled `missing`
            carried = sorted(earlier.keys() & found.keys(), key=lambda id: -points(earlier[id]))
            kept = {id: earlier[id] for id in carried[:_TRACED_EVIDENCE]}
            situation = clues.situation and {**clues.situation, "earlier": kept}
            shown = [_explained(choice, context.evidence, clues) for choice in choices]
            trace(ws, event, "delivery", text, situation, shown)
        notice = _notice(choices, clues) if ws.settings.get("hooks.notice") else ""
        return Answer(news, notice).adding(text)
    return Answer()


def _heeding_labels(ws: Workspace, clues: Clues) -> Evidence:
    """Cues count for nothing where the person has called a memory irrelevant."""
    unwanted = traces.unwanted_cues(deliveries(ws), clues.evidence)
    evidence = {}
    for id, strengths in clues.evidence.items():
        share = len(clues.cues[id] - unwanted.get(id, set())) / len(clues.cues[id])
        if share:
            evidence[id] = {signal: strength * share for signal, strength in strengths.items()}
    return evidence


def combined(earlier: Evidence, found: Evidence) -> Evidence:
    """Each signal keeps its strongest match, so evidence does not grow with a long conversation."""
    evidence = {id: dict(strengths) for id, strengths in earlier.items()}
    for id, strengths in found.items():
        kept = evidence.setdefault(id, {})
        for signal, strength in strengths.items():
            kept[signal] = round(max(strength, kept.get(signal, 0)), 3)
    best = sorted(evidence, key=lambda id: -points(evidence[id]))[:_REMEMBERED]
    return {id: evidence[id] for id in [*best, *found]}


def _faded(evidence: Evidence) -> Evidence:
    weaker = {
        id: {signal: round(strength * weights.FADING, 3) for signal, strength in strengths.items()}
        for id, strengths in evidence.items()
    }
    return {id: strengths for id, strengths in weaker.items() if max(strengths.values()) > _FAINT}


def points(strengths: Strengths) -> float:
    return sum(weights.POINTS[signal] * strength for signal, strength in strengths.items())


def choose(
    evidence: Evidence, load: Callable[[str], Record | None], store_size: int
) -> list[Choice]:
    """The one scorer: what arrives and in which form, whether or not it was shown before.

    `load` gives None for a memory that may not be shown.
    """
    best_first = sorted(evidence, key=lambda id: -points(evidence[id]))
    tied = [id for id in best_first if "read_file" in evidence[id]]
    least = weights.LIKELY - weights.RULE
    matched = [id for id in best_first if id not in tied and points(evidence[id]) >= least]
    records = list(filter(None, map(load, [*tied, *matched[:_MOST_MATCHES]])))
    scores = {record.id: points(evidence[record.id]) for record in records}
    for record in records:
        if record.traits.nature == "rule":
            scores[record.id] += weights.RULE
    records.sort(key=lambda record: (render.is_undecided(record), -scores[record.id]))
    choices, wholes, titles = [], 0, 0
    for record in records:
        is_one_of_few = record.id in tied and store_size <= weights.SMALL_STORE
        is_strong = is_one_of_few or scores[record.id] >= weights.STRONG
        if record.standing and (is_strong or record.id in tied):
            choices.append(Choice(record, "whole"))
        elif is_strong and wholes < weights.MOST_WHOLE and not render.is_document(record):
            choices.append(Choice(record, "whole"))
            wholes += 1
        elif record.id in tied:
            choices.append(Choice(record, "title", render.FOR_FILES))
        elif scores[record.id] >= weights.LIKELY and titles < weights.MOST_TITLES:
            choices.append(Choice(record, "title", render.MAY_APPLY))
            titles += 1
    return choices


def _claim(ws: Workspace, event: Event, context: Context) -> list[Choice]:
    """What is due and the context lacks, now marked as shown."""
    evidence = {id: context.evidence[id] for id in context.due if id in context.evidence}
    context.due = []
    loaded = Loaded(ws, event=event)
    if event.tool.kind == "read":
        tied = [id for id in evidence if "read_file" in evidence[id]]
        for record in loaded.with_their_files(tied):
            context.mark(record, "whole")

    def load(id: str) -> Record | None:
        record = ws.find(id)
        is_current = record is not None and record.id == id and record.status == "current"
        return record if record and is_current and loaded.lacks(record) else None

    new = []
    for choice in choose(evidence, load, memories.entry_count(ws.stores())):
        record = choice.record
        if choice.form == "whole" and not record.standing and not context.has(record, "whole"):
            if context.has(record, "title") and not _matches_the_text(evidence[record.id]):
                continue
            context.wholes += 1
            if context.wholes > weights.WHOLES_A_REQUEST:
                is_tied = "read_file" in evidence[record.id]
                choice = Choice(record, "title", render.FOR_FILES if is_tied else render.MAY_APPLY)
        if not context.has(record, choice.form):
            new.append(choice)
            context.mark(record, choice.form)
    if context.lacks_titles:
        new += _claim_spare(context, evidence, load)
    if event.batch_ends:
        context.hold([choice.record.id for choice in new if choice.record.is_severe], exact=True)
    return new


def _matches_the_text(strengths: Strengths) -> bool:
    """Its files alone have brought its title, and are no reason to say it a second time."""
    return points({name: strengths.get(name, 0) for name in weights.TEXTS}) >= weights.SPELLED_OUT


def _claim_spare(
    context: Context, evidence: Evidence, load: Callable[[str], Record | None]
) -> list[Choice]:
    """The start could not name all that have no files, so a weak match is enough for those."""
    unseen = [id for id in evidence if id not in context.shown]
    unseen.sort(key=lambda id: -points(evidence[id]))
    likely = [id for id in unseen[:_MOST_MATCHES] if points(evidence[id]) >= weights.POSSIBLE]
    records = [record for record in map(load, likely) if record and not names_files(record)]
    room = min(weights.SPARE_TITLES, weights.SPARE_TITLES_A_REQUEST - context.spare_titles)
    new = [record for record in records if not context.has(record, "title")][:room]
    for record in new:
        context.mark(record, "title")
    context.spare_titles += len(new)
    return [Choice(record, "title", render.MAY_APPLY) for record in new]


def _worded(
    ws: Workspace, event: Event, context: Context, choices: list[Choice], room: int, is_first: bool
) -> str:
    """What has no room is no longer marked as shown, and comes with the next event."""
    if not choices:
        return ""
    packer = Packer(ws, room, said=context.notes_said)
    for record, form, heading in sorted(choices, key=lambda choice: choice.form == "title"):
        if not packer.add(record, form, heading, length=render.whole_length(record)):
            packer.add(record, "title", heading or render.FOR_FILES)
    built = packer.finish(order=[render.FOR_FILES, render.MAY_APPLY], with_warning=is_first)
    forms = {record.id: built.form_of(record) for record in built.memories}
    short = [choice.record for choice in choices if forms.get(choice.record.id) != choice.form]
    if short or packer.said != set(context.notes_said):
        with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as context:
            context.notes_said = list(packer.said.union(context.notes_said))
            for record in short:
                if record.id in forms:
                    context.mark(record, "title")
                else:
                    context.shown.pop(record.id, None)
                    context.due.append(record.id)
    return built.text


def request_to_confirm(ws: Workspace, edit: Event) -> str:
    """After an edit: asking whether the memories about the code that it changed still hold."""
    # An edit under a rule follows it, unless it has removed what the rule names.
    records = [r for r in just_changed(ws, edit) if r.traits.nature != "rule" or r.is_stale]
    if not records:
        return ""
    named = "; ".join(f'{record.id} "{render.name(record)}"' for record in records)
    return (
        f"pm: your edit changed code that memory is about: {named}. When the change is finished, "
        "call update_memory: `confirm` if it still holds, else `edit` or `retire`."
    )


def _notice(choices: list[Choice], clues: Clues) -> str:
    """One short line for the person."""
    if not choices:
        return ""
    count = counted(len(choices), "memory")
    if clues.situation.get("paths") and not clues.is_request:
        return f"pm: {count}, about {clip(clues.situation['paths'][0], 60)}"
    title = render.unquoted(render.inline(choices[0].record.title, 60))
    more = ", …" if len(choices) > 1 else ""
    return f"pm: {count}: {title}{more}"


def _explained(choice: Choice, evidence: Evidence, clues: Clues) -> Shown:
    """A choice with the signals that delivered it, strongest first."""
    earned = {
        signal: round(weights.POINTS[signal] * strength, 1)
        for signal, strength in evidence[choice.record.id].items()
    }
    strongest_first = sorted(earned, key=lambda signal: -earned[signal])
    main = [signal for signal in strongest_first if 2 * earned[signal] >= max(earned.values())]
    why = "it " + " and ".join(_REASONS[signal] for signal in main[:2])
    if clues.situation.get("paths"):
        why += f" (at {clues.situation['paths'][0]})"
    signals = {str(signal): earned[signal] for signal in strongest_first}
    return Shown(choice.record.id, choice.form, why, signals)
