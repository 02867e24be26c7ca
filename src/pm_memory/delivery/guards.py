"""Stopping a call: for a guard, for a broken check, or once for a severe rule that is unread.

A hook's context arrives only after the tool has run, so what must come first is a refusal.
"""

import time
import zlib
from contextlib import AbstractContextManager, nullcontext

from pm_memory.base import paths
from pm_memory.checks import hook as checks
from pm_memory.checks.rules import Breach
from pm_memory.clients.base import client_named
from pm_memory.clients.events import Answer, Decision, Event
from pm_memory.delivery import context as contexts
from pm_memory.delivery.context import Context, trace, unless_unwritable
from pm_memory.delivery.loaded import Loaded
from pm_memory.delivery.pack import HOOK_TOKENS, Packer
from pm_memory.freshness.tied import ids_tied_to, tied_to
from pm_memory.memories import render
from pm_memory.memory_types import CONSTRAINT
from pm_memory.model import Record
from pm_memory.store import memories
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
_BROKEN = (
    "Not done: this breaks a project rule. Change it. If the exception is really wanted, repeat "
    "it unchanged, and the user will be told."
)
_BROKEN_UNDER_A_GUARD: dict[Decision, str] = {
    "deny": "Not done: the user has forbidden breaking this rule. Change it, or tell them.",
    "ask": "pm: this breaks a rule. Allow it?",
}
_MOST_BREACHES = 5


def before_call(ws: Workspace, event: Event, edit: Event | None) -> Answer:
    """`edit` is the same event with the files that it writes, if any."""
    if not ws.settings.get("hooks.guard"):
        return Answer()
    edited = paths.all_within(ws.project, event.cwd, edit.tool.paths) if edit else []
    guarded = _guarded(ws, event, edited)
    if guarded and guarded.decision == "deny":
        return guarded
    checked = _checked(ws, event)
    # Both refuse at once, so that one repeat is enough.
    other = guarded or (_unread_rules(ws, edit, edited) if edit else None) or Answer()
    if checked.decision and checked.decision == other.decision:
        return checked._replace(reason=f"{checked.reason}\n{other.reason}")
    if checked.decision == "deny" or not other.decision:
        return checked
    return other._replace(notice=checked.notice)


def _own(ws: Workspace) -> AbstractContextManager[Workspace]:
    """A guard is private, and holds also for a caller that sees only the team's memories."""
    return ws.reopened(team_only=False) if ws.caller.team_only else nullcontext(ws)


def _checked(ws: Workspace, event: Event) -> Answer:
    with _own(ws) as own:
        modes = memories.guard_modes(own.store)
    breaches, decision, is_guarded = checks.judge(ws, event, modes)
    if not breaches:
        return Answer()
    rules = list({breach.rule.id: breach.rule for breach in breaches}.values())[:_MOST_RULES]
    lines = list(dict.fromkeys(map(_offence, breaches)))[:_MOST_BREACHES]
    client = client_named(event.client)
    if not decision and (client.shows_notices or not client.can_ask):
        titles = ", ".join(f'"{render.inline(rule.title, 80)}"' for rule in rules[:_MOST_BREACHES])
        return Answer(notice=f"pm: the agent overrode {titles}. {lines[0].removeprefix('- ')}")
    decision = decision or "ask"  # the only way that this client has to tell the person
    lead = _BROKEN_UNDER_A_GUARD[decision] if is_guarded or decision == "ask" else _BROKEN
    answer = refusal(ws, decision, "\n".join([lead, *lines]), rules)
    if decision == "deny":
        _mark_whole(ws, event, rules)
        trace_refusal(ws, event, rules, answer, "its check refused a call")
    return answer


def _offence(breach: Breach) -> str:
    path, pattern = render.inline(breach.path), render.inline(breach.pattern)
    if breach.field == "alsoChange":
        return f"- {path} changes, so {pattern} must change too [{breach.rule.id}]"
    what = f"{path} adds" if breach.path else "It runs"
    return f"- {what} `{pattern}` [{breach.rule.id}]: {render.inline(breach.shown)}"


def still_to_change(ws: Workspace, edit: Event) -> list[str]:
    """Lines for the agent, at its first edit under a rule with `alsoChange`."""
    if not edit.takes_context or not ws.settings.get("hooks.guard"):
        return []
    breaches = checks.still_to_change(ws, edit)[:_MOST_RULES]
    lines = [f"{_offence(breach)}: {render.inline(breach.rule.title)}" for breach in breaches]
    return [render.framed(lines, with_warning=False)] if lines else []


def _mark_whole(ws: Workspace, event: Event, rules: list[Record]) -> None:
    with unless_unwritable(), contexts.changing(ws, event.session, event.agent) as context:
        for rule in rules:
            context.mark(rule, "whole")


def _guarded(ws: Workspace, event: Event, edited: list[str]) -> Answer | None:
    """The guard of a rule with a check stops only what breaks the check."""
    with _own(ws) as own:
        modes = memories.guard_modes(own.store)
        if not modes:
            return None
        covered = {id: path for path in edited for id in modes.keys() & ids_tied_to(own, path)}
        found = map(own.require, covered)
        covering = [rule for rule in found if rule.status == "current" and not rule.check]
    for mode, lead in _GUARDED.items():
        rules = [rule for rule in covering if modes[rule.id] == mode][:_MOST_RULES]
        if not rules:
            continue
        quotable = [rule for rule in rules if ws.find(rule.id)]
        answer = refusal(ws, mode, lead, quotable)
        if mode == "deny" and quotable:  # only the person reads the reason for `ask`
            _mark_whole(ws, event, quotable)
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
