"""When a context begins or resumes: an index of what is known, less what it has been shown."""

from collections.abc import Callable

from pm_memory.clients.events import Answer, Event
from pm_memory.delivery import context as contexts
from pm_memory.delivery.context import Context
from pm_memory.delivery.recording import trace, unless_unwritable
from pm_memory.freshness.tied import notice_moves
from pm_memory.memories import render
from pm_memory.memory_types import TYPES, of_nature
from pm_memory.model import Record
from pm_memory.packs import index
from pm_memory.packs.loaded import Loaded
from pm_memory.packs.pack import Pack
from pm_memory.store import memories
from pm_memory.store.local import forget_old_answers
from pm_memory.store.traces import Form, Shown
from pm_memory.store.workspace import Workspace

_SUBAGENT_TOKENS = 800
_MOST_NEW = 200


def session_start(ws: Workspace, event: Event, opening: Callable[[int], list[str]]) -> Answer:
    """`opening` gives the lines about the last conversation, in so many tokens."""
    with unless_unwritable():
        contexts.forget_old(ws)
        forget_old_answers(ws)
    context = _context(ws, event, is_new=event.cause != "resume")
    if not (event.takes_context and ws.settings.get("hooks.session_start")):
        return Answer()
    notice_moves(ws)
    budget = min(ws.settings.get("pack.max_tokens"), render.tokens(" " * render.MAX_HOOK_OUTPUT))
    if context.last_entries:
        built = _only_new(ws, event, context, budget, tuple(TYPES))
    else:
        loaded = _unseen(ws, event, context)
        reserved = opening(index.most_reserved(budget))
        built = index.build(ws, loaded, budget, launched_in=event.cwd, reserved=reserved)
    return _deliver(ws, event, built, f"the pack, at {event.cause}")


def subagent_start(ws: Workspace, event: Event) -> Answer:
    """The rules, and what bears on the subagent's own task."""
    if not (event.takes_context and ws.settings.get("hooks.subagent_start")):
        return Answer()
    budget = min(ws.settings.get("pack.max_tokens"), _SUBAGENT_TOKENS)
    for_task = _for_task(ws, event)
    context = _context(ws, event, is_new=False)
    rules = of_nature("rule")
    if context.last_entries:
        built = _only_new(ws, event, context, budget, rules)
    else:
        loaded = _unseen(ws, event, context)
        built = index.build(ws, loaded, budget, launched_in=event.cwd, types=rules)
    return _deliver(ws, event, built, "the rules, for a subagent").adding(for_task)


def _for_task(ws: Workspace, event: Event) -> str:
    with unless_unwritable():
        evidence = contexts.take_waiting(ws, event.session)
        if evidence:
            from pm_memory.delivery.offer import offer_kept

            return offer_kept(ws, event, evidence)
    return ""


def _context(ws: Workspace, event: Event, *, is_new: bool) -> Context:
    with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as context:
        if is_new:
            context.begin(event.cause)
        return context
    return Context(event.session, event.agent)


def _unseen(ws: Workspace, event: Event, context: Context) -> Loaded:
    return Loaded(ws, lambda record: not context.has(record, "title"))


def _only_new(
    ws: Workspace, event: Event, context: Context, budget: int, types: tuple[str, ...]
) -> Pack:
    """What has been saved, changed or synced since the context's last pack."""
    loaded = _unseen(ws, event, context)
    changed = [
        record
        for db in ws.stores()
        for record in memories.stored_since(
            db, context.last_entries.get(str(db.path), 0), _MOST_NEW
        )
        if record.standing or (record.type in types and not record.is_automatic)
    ]
    new = list(filter(loaded.lacks, changed))
    return index.of_records(ws, new, budget, ended=_ended(ws, context, new))


def _ended(ws: Workspace, context: Context, new: list[Record]) -> list[Record]:
    """What the context was shown and no longer holds, unless a new memory has the same title."""
    titles = {record.title for record in new}
    shown = filter(None, map(ws.find, context.shown))
    return [record for record in shown if record.status != "current" and record.title not in titles]


def _deliver(ws: Workspace, event: Event, built: Pack, why: str) -> Answer:
    with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as context:
        context.last_entries = {str(db.path): memories.last_entry(db) for db in ws.stores()}
        for id in built.ended:
            context.shown.pop(id, None)
        shown = []
        for record in built.memories:
            context.mark(record, _form(built, record))
            shown.append(Shown(record.id, _form(built, record), why, {}))
        if built.text:
            trace(ws, event, "pack", built.text, {}, shown)
    return Answer(built.text)


def _form(built: Pack, record: Record) -> Form:
    # A severe rule that was cut short still has to be read before an edit under it.
    was_cut = record.is_severe and len(record.summary) > render.SUMMARY_CHARS
    return "title" if was_cut or record.id in built.abridged else "whole"
