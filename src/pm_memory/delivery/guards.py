"""Stopping an edit: for a guard, or once for a severe rule that the agent has not read.

A hook's context arrives only after the tool has run, so what must come first is a refusal.
"""

import time
import zlib
from contextlib import nullcontext

from pm_memory.base import paths
from pm_memory.clients.events import Answer, Decision, Event
from pm_memory.delivery import context as contexts
from pm_memory.delivery.context import Context, trace, unless_unwritable
from pm_memory.delivery.loaded import Loaded
from pm_memory.delivery.pack import HOOK_TOKENS, Packer
from pm_memory.freshness.tied import ids_tied_to, tied_to
from pm_memory.memories import render
from pm_memory.memory_types import CONSTRAINT
from pm_memory.model import Record
from pm_memory.store import guards
from pm_memory.store.traces import Shown
from pm_memory.store.workspace import Workspace

_MOST_RULES = 20
_DENIED_ONCE = (
    "Not done yet: a project rule covers this file. Read it, then repeat the edit if it complies, "
    "or change it. This is asked only once."
)
_SAME_BATCH = "Not done yet: read the project rule that came with an earlier call, then try again."
_GUARDED: dict[Decision, str] = {
    "deny": "The user has forbidden edits of this file under this rule. Tell them; do not retry.",
    "ask": "pm: you asked to confirm edits under this rule.",
}


def before_edit(ws: Workspace, event: Event) -> Answer | None:
    if not ws.settings.get("hooks.guard"):
        return None
    edited = paths.all_within(ws.project, event.cwd, event.tool.paths)
    return _guarded(ws, event, edited) or _unread_rules(ws, event, edited)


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
        quotable = [rule for rule in rules if ws.find(rule.id)]
        answer = refusal(ws, mode, lead, quotable)
        if mode == "deny" and quotable:  # only the person reads the reason for `ask`
            with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as context:
                for rule in quotable:
                    context.mark(rule, "whole")
            why = f"its guard ({mode}) covers {covered[rules[0].id]}"
            trace_refusal(ws, event, quotable, answer, why)
        return answer
    return None


def _unread_rules(ws: Workspace, event: Event, edited: list[str]) -> Answer | None:
    loaded = Loaded(ws, event=event)
    tied = tied_to(ws, edited, (CONSTRAINT.name,), _MOST_RULES)
    severe = [rule for rule in tied if rule.is_severe and loaded.lacks(rule)]
    if not severe:
        return None
    # Only if that can be recorded, since the retry has to pass.
    with unless_unwritable():
        with contexts.changing(ws, event.session, event.agent) as context:
            unseen = [rule for rule in severe if not context.has(rule, "whole")]
            if not unseen and not _is_in_unread_batch(context, event, severe):
                return None
            for rule in unseen:
                context.mark(rule, "whole")
            context.hold([rule.id for rule in unseen], exact=bool(event.turn))
            context.refused.append(_checksum(event))
        if not unseen:
            return Answer(decision="deny", reason=_SAME_BATCH)
        answer = refusal(ws, "deny", _DENIED_ONCE, unseen)
        trace_refusal(ws, event, unseen, answer, f"an edit of {edited[0]} was denied once")
        return answer
    return None


def _is_in_unread_batch(context: Context, event: Event, rules: list[Record]) -> bool:
    """Whether the agent made this call before it could read one of these rules."""
    if _checksum(event) in context.refused or time.time() > context.unread_until:
        context.end_batch()  # it repeats a call only when it has read the refusal
    return any(rule.id in context.unread for rule in rules)


def _checksum(event: Event) -> int:
    """Where the client does not say when a batch ends, any edit of the same file is a repeat."""
    call = event.tool if event.turn else event.tool.paths
    return zlib.crc32(repr(call).encode(errors="replace"))


def refusal(ws: Workspace, decision: Decision, lead: str, rules: list[Record]) -> Answer:
    """Each rule is named, and as much of each is spelled out as fits."""
    packer = Packer(ws, HOOK_TOKENS - render.tokens(lead))
    for rule in rules:
        packer.add(rule, "title")
    for rule in rules:
        if not packer.add(rule, "whole", length=render.whole_length(rule)):
            packer.add(rule, "whole", length=max(render.SUMMARY_CHARS, packer.room // len(rules)))
    return Answer(decision=decision, reason=f"{lead}\n{packer.finish().text}".strip())


def trace_refusal(
    ws: Workspace, event: Event, rules: list[Record], answer: Answer, why: str
) -> None:
    shown = [Shown(rule.id, "whole", why, {}) for rule in rules]
    trace(ws, event, "delivery", answer.reason, {}, shown)
