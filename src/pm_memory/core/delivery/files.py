"""Around a tool call: the memories tied to a file, the rules that guard it, and commands run."""

from pm_memory.base import paths
from pm_memory.base.memory import Record
from pm_memory.clients.events import Answer, Decision, Event
from pm_memory.core.delivery.conversation import Conversation, listing
from pm_memory.store.guards import modes
from pm_memory.store.workspace import Workspace

_TIED_TYPES = ("constraint", "decision", "failed_attempt")
_CONSIDERED, _SHOWN = 10, 5
_DENIED_ONCE = (
    "Not done yet: a project rule covers this file. Read it, then repeat the edit if it complies, "
    "or change it. This is asked only once."
)
_GUARDED: dict[Decision, str] = {
    "deny": "The user has forbidden edits of this file under this rule. Tell them; do not retry.",
    "ask": "pm: you asked to confirm edits under this rule.",
}


def before_tool(ws: Workspace, event: Event) -> Answer:
    """Context would arrive only after the edit, so a rule that must come first is a refusal."""
    conversation = Conversation(ws, event)
    if event.tool.kind == "edit" and ws.settings.get("hooks.guard"):
        for path in paths.all_within(ws.project, event.cwd, event.tool.paths):
            if refusal := _guarded(conversation, path) or _unseen_rules(conversation, path):
                return refusal
    return after_tool(ws, event)


def after_tool(ws: Workspace, event: Event) -> Answer:
    touched = paths.all_within(ws.project, event.cwd, event.tool.paths)
    if not (touched and event.takes_context and ws.settings.get("hooks.files")):
        return Answer()
    records = [record for path in touched for record in _tied(ws, path, _TIED_TYPES, _CONSIDERED)]
    return Conversation(ws, event).deliver(records, f"it is tied to {touched[0]}", _SHOWN)


def _tied(ws: Workspace, path: str, types: tuple[str, ...], limit: int) -> list[Record]:
    from pm_memory.core.freshness.tied import tied_to

    return tied_to(ws, [path], types, limit)


def _guarded(conversation: Conversation, path: str) -> Answer | None:
    from pm_memory.core.freshness.tied import ids_tied_to

    ws = conversation.ws
    guards = modes(ws.store)
    covering = [ws.require(id) for id in guards.keys() & ids_tied_to(ws, path)] if guards else []
    for mode in _GUARDED:
        if rules := [r for r in covering if r.status == "current" and guards[r.id] == mode]:
            conversation.claim(rules, f"its guard ({mode}) covers {path}", _SHOWN)
            return _decision(conversation, mode, _GUARDED[mode], rules[:_SHOWN])
    return None


def _unseen_rules(conversation: Conversation, path: str) -> Answer | None:
    constraints = _tied(conversation.ws, path, ("constraint",), 2 * _CONSIDERED)
    severe = [record for record in constraints if record.is_severe]
    # All at once, and only if that was recorded: either way the retry has to pass.
    if unseen := conversation.claim(severe, f"an edit of {path} was denied once", len(severe)):
        return _decision(conversation, "deny", _DENIED_ONCE, unseen)
    return None


def _decision(
    conversation: Conversation, decision: Decision, lead: str, rules: list[Record]
) -> Answer:
    from pm_memory.core.freshness.check import annotate

    reason = f"{lead}\n{listing(annotate(conversation.ws, rules))}"
    return Answer(decision=decision, reason=reason)
