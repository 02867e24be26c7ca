"""Stopping an edit: for a guard, or once for a severe rule that the agent has not seen.

A hook's context arrives only after the tool has run, so what must come first is a refusal.
"""

from contextlib import nullcontext

from pm_memory.base import paths
from pm_memory.clients.events import Answer, Decision, Event
from pm_memory.delivery import context as contexts
from pm_memory.delivery import wording
from pm_memory.delivery.recording import trace, unless_unwritable
from pm_memory.freshness.tied import ids_tied_to, tied_to
from pm_memory.memories import render
from pm_memory.memory_types import CONSTRAINT
from pm_memory.model import Record
from pm_memory.packs.loaded import Loaded
from pm_memory.store import guards
from pm_memory.store.traces import Shown
from pm_memory.store.workspace import Workspace

_MOST_RULES = 20
_DENIED_ONCE = (
    "Not done yet: a project rule covers this file. Read it, then repeat the edit if it complies, "
    "or change it. This is asked only once."
)
_GUARDED: dict[Decision, str] = {
    "deny": "The user has forbidden edits of this file under this rule. Tell them; do not retry.",
    "ask": "pm: you asked to confirm edits under this rule.",
}


def before_edit(ws: Workspace, event: Event) -> Answer | None:
    if not ws.settings.get("hooks.guard"):
        return None
    edited = paths.all_within(ws.project, event.cwd, event.tool.paths)
    return _guarded(ws, event, edited) or _unseen_rules(ws, event, edited)


def _guarded(ws: Workspace, event: Event, edited: list[str]) -> Answer | None:
    # A guard is private, and holds also for a caller that sees only the team's memories.
    with ws.reopened(team_only=False) if ws.caller.team_only else nullcontext(ws) as own:
        modes = guards.modes(own.store)
        if not modes:
            return None
        covered = {id: path for path in edited for id in modes.keys() & ids_tied_to(own, path)}
        covering = [rule for rule in map(own.require, covered) if rule.status == "current"]
    for mode, lead in _GUARDED.items():
        rules = [rule for rule in covering if modes[rule.id] == mode][:_MOST_RULES]
        if not rules:
            continue
        why = f"its guard ({mode}) covers {covered[rules[0].id]}"
        quotable = [rule for rule in rules if ws.find(rule.id)]
        answer = _refusal(ws, mode, lead, quotable)
        if mode == "deny" and quotable:  # only the person reads the reason for `ask`
            with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as context:
                for rule in quotable:
                    context.mark(rule, "whole")
            _trace_refusal(ws, event, quotable, answer, why)
        return answer
    return None


def _unseen_rules(ws: Workspace, event: Event, edited: list[str]) -> Answer | None:
    loaded = Loaded(ws)
    tied = tied_to(ws, edited, (CONSTRAINT.name,), _MOST_RULES)
    severe = [rule for rule in tied if rule.is_severe and loaded.lacks(rule)]
    if not severe:
        return None
    unseen = _claim_unseen(ws, event, severe)
    if not unseen:
        return None
    answer = _refusal(ws, "deny", _DENIED_ONCE, unseen)
    _trace_refusal(ws, event, unseen, answer, f"an edit of {edited[0]} was denied once")
    return answer


def _claim_unseen(ws: Workspace, event: Event, rules: list[Record]) -> list[Record]:
    """All at once, and only if that can be recorded: either way the retry has to pass."""
    with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as context:
        unseen = [rule for rule in rules if not context.has(rule, "whole")]
        for rule in unseen:
            context.mark(rule, "whole")
        return unseen
    return []


def _refusal(ws: Workspace, decision: Decision, lead: str, rules: list[Record]) -> Answer:
    from pm_memory.freshness.check import annotate

    listing = render.framed(wording.whole_lines(annotate(ws, rules), render.MAX_HOOK_OUTPUT))
    return Answer(decision=decision, reason=f"{lead}\n{listing}")


def _trace_refusal(
    ws: Workspace, event: Event, rules: list[Record], answer: Answer, why: str
) -> None:
    shown = [Shown(rule.id, "whole", why, {}) for rule in rules]
    trace(ws, event, "delivery", answer.reason, {}, shown)
