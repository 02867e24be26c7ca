"""What is kept of a prompt, and what the agent is asked to save."""

import sqlite3
from contextlib import suppress

from pm_memory.capture import requests, spoken, work_log
from pm_memory.clients.events import Event
from pm_memory.store import memories
from pm_memory.store.log.ops import timestamp
from pm_memory.store.workspace import Workspace
from pm_memory.text.resuming import asks_to_resume

ASK_TO_SAVE = (
    "pm: if the user just stated a rule, preference or fact that outlasts this task, save it now "
    "(save_constraint, save_preference or save_note). If not, ignore this."
)
REMINDER = (
    "pm: this conversation has changed files and saved nothing. If it reached a decision or met "
    "a pitfall that the code does not show, save that (save_decision or save_note)."
)
# A conversation is long once it has had this many prompts, or this many edits and commands.
_MANY_PROMPTS, _MANY_TOOL_CALLS = 6, 20


def on_prompt(ws: Workspace, event: Event) -> list[str]:
    """Returns the lines that ask something of the agent, to go with this prompt."""
    if not event.prompt or event.agent:
        return []
    lines = []
    if asks_to_resume(event.prompt):
        from pm_memory.capture import resume

        lines += resume.lines_on_request(ws, event)
    # Where the agent answers other people, what they say is no rule of the owner's.
    statements = not event.team_only and spoken.lasting_statements(event.prompt)
    # A locked or damaged file must not cost the prompt its memories.
    with suppress(sqlite3.Error, OSError):
        if _may_ask(ws, event):
            if statements:
                lines.append(ASK_TO_SAVE)
            elif _reminder_is_due(ws, event.session):
                work_log.note(ws, event.session, "reminded")
                lines.append(REMINDER)
        if statements and ws.settings.get("inbox.enabled"):
            _keep_candidates(ws, event)
    work_log.note(ws, event.session, "prompted")
    if event.session and ws.settings.get("hooks.summary"):
        requests.note(ws, event)
    return lines


def _may_ask(ws: Workspace, event: Event) -> bool:
    is_wanted = ws.settings.get("hooks.prompt") and ws.settings.get("hooks.remember")
    return bool(is_wanted) and event.takes_context and not event.team_only


def _keep_candidates(ws: Workspace, event: Event) -> None:
    from pm_memory.capture import inbox

    candidates = [
        inbox.stated(ws, "prompt", text, event.session)
        for text in spoken.redacted_statements(event.prompt)
    ]
    inbox.offer(ws, candidates)


def _reminder_is_due(ws: Workspace, session: str) -> bool:
    done = work_log.tallies(ws, session)
    if not session or "edited" not in done or "reminded" in done:
        return False
    prompts = done.get("prompted", work_log.Tally()).times
    tool_calls = done["edited"].times + done.get("used the shell", work_log.Tally()).times
    if prompts < _MANY_PROMPTS and tool_calls < _MANY_TOOL_CALLS:
        return False
    began = timestamp(work_log.began_at(done))
    return not any(memories.saved_since(db, began, 1) for db in ws.stores())
