"""Around a tool call: the memories tied to a file, the rules that guard it, and commands run."""

import os

from pm_memory.base import paths
from pm_memory.base.memory import Record
from pm_memory.clients.events import EDIT_TOOLS, Answer, Event
from pm_memory.fronts.hooks.conversation import Conversation, listing
from pm_memory.store.guards import modes
from pm_memory.store.workspace import Workspace

_TIED_TYPES = ("constraint", "decision", "failed_attempt")
_CONSIDERED, _SHOWN = 10, 5
_DENIED_ONCE = (
    "Not done yet: a project rule covers this file. Read it, then repeat the edit if it complies, "
    "or change it. This is asked only once."
)
_GUARDED = {
    "deny": "The user has forbidden edits of this file under this rule. Tell them; do not retry.",
    "ask": "pm: you asked to confirm edits under this rule.",
}


def before(ws: Workspace, event: Event) -> Answer:
    """Context would arrive only after the edit, so a rule that must come first is a refusal."""
    if not (path := _path(ws, event)):
        return None
    conversation = Conversation(ws, event)
    watched = event.text("tool_name") in EDIT_TOOLS and ws.settings.get("hooks.guard")
    if watched and (refusal := _guarded(conversation, path) or _unseen_rules(conversation, path)):
        return refusal
    return _context(conversation, path)


def after(ws: Workspace, event: Event) -> Answer:
    conversation = Conversation(ws, event)
    if event.text("tool_name") == "Bash":
        from pm_memory.fronts.hooks.commands import observe

        conversation.did("used the shell")
        if ws.settings.get("hooks.commands"):
            observe(conversation)
        return None
    if event.name != "PostToolUse" or not (path := _path(ws, event)):
        return None
    if event.text("tool_name") in EDIT_TOOLS and ws.settings.get("hooks.summary"):
        conversation.did("edited", path)
    return _context(conversation, path)


def _path(ws: Workspace, event: Event) -> str | None:
    given = event.text("tool_input", "file_path") or event.text("tool_input", "notebook_path")
    if not given or "\0" in given:
        return None
    return paths.within(ws.project, os.path.join(event.text("cwd") or ws.project.root, given))


def _tied(ws: Workspace, path: str, types: tuple[str, ...], limit: int) -> list[Record]:
    from pm_memory.core.freshness.tied import tied_to

    return tied_to(ws, [path], types, limit)


def _context(conversation: Conversation, path: str) -> Answer:
    if not conversation.ws.settings.get("hooks.files"):
        return None
    records = _tied(conversation.ws, path, _TIED_TYPES, _CONSIDERED)
    return conversation.deliver(records, f"it is tied to {path}", _SHOWN)


def _guarded(conversation: Conversation, path: str) -> Answer:
    from pm_memory.core.freshness.tied import ids_tied_to

    ws = conversation.ws
    guards = modes(ws.store)
    covering = [ws.require(id) for id in guards.keys() & ids_tied_to(ws, path)] if guards else []
    for mode in ("deny", "ask"):
        if rules := [r for r in covering if r.status == "current" and guards[r.id] == mode]:
            conversation.claim(rules, f"its guard ({mode}) covers {path}", _SHOWN)
            return _decision(conversation, mode, _GUARDED[mode], rules[:_SHOWN])
    return None


def _unseen_rules(conversation: Conversation, path: str) -> Answer:
    constraints = _tied(conversation.ws, path, ("constraint",), 2 * _CONSIDERED)
    severe = [record for record in constraints if record.is_severe]
    # All at once, and only if that was recorded: either way the retry has to pass.
    if unseen := conversation.claim(severe, f"an edit of {path} was denied once", len(severe)):
        return _decision(conversation, "deny", _DENIED_ONCE, unseen)
    return None


def _decision(conversation: Conversation, decision: str, lead: str, rules: list[Record]) -> Answer:
    from pm_memory.core.freshness.check import annotate

    reason = f"{lead}\n{listing(annotate(conversation.ws, rules))}"
    return conversation.event.answer(permissionDecision=decision, permissionDecisionReason=reason)
