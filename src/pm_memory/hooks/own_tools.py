"""Before a call of one of pm's own tools: having the person asked about a weighty change."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from pm_memory.clients.events import Answer, Event
from pm_memory.errors import PmError
from pm_memory.memory_types import TYPES
from pm_memory.model import PROJECT_SCOPE, Record, identity
from pm_memory.store import changes, state
from pm_memory.store.workspace import Workspace

# Those that can change a memory. Each does so in one transaction, which a rehearsal rolls back.
_TOOLS = (
    "save_(decision|preference|constraint|verified_command|task_summary|note)"
    "|update_memory|remember"
)
_LOCK_WAIT = 2  # seconds. Without the lock nobody is asked, and the server refuses.
_NAMING = (
    "title",
    "command",
    "summary",
)  # a save with one of these may be a memory's next revision
_UNATTENDED = "Without the user's approval nothing changes: tell them, and try no other way."


def before_call(ws: Workspace, event: Event) -> Answer:
    arguments = event.tool.arguments or {}
    if not re.fullmatch(_TOOLS, event.tool.name) or not _may_be_weighty(ws, arguments):
        return Answer()
    # Most calls never get here, and the tools take longer to load than a whole hook.
    from pm_memory import operations
    from pm_memory.store.writer import Rehearsed
    from pm_memory.tool import to_snake

    caller = ws.caller._replace(kind="agent", rehearses=True, wait=_LOCK_WAIT)
    given = {name: value for name, value in arguments.items() if to_snake(name) != "project_path"}
    try:
        # The server gives the agent any error.
        with suppress(PmError), Workspace(ws.project, caller, Path(event.cwd).resolve()) as agent:
            operations.call(agent, operations.find(event.tool.name), given)
    except Rehearsed as rehearsed:
        if rehearsed.question:
            return Answer(decision="ask", reason=f"{rehearsed.question}\n{_UNATTENDED}")
    return Answer()


def _may_be_weighty(ws: Workspace, arguments: dict[str, Any]) -> bool:
    """Whether the call may pin a memory, or names one that the team relies on."""
    named = []
    for name, given in arguments.items():
        for value in given if isinstance(given, list) else [given]:
            if not isinstance(value, str):
                continue
            if name == "action" and value.strip().lower() in ("pin", "restore"):
                return True
            if name in _NAMING:
                named += _saved_as(ws, value)
            else:
                named += filter(None, map(ws.find, re.findall(r"\w{4,10}", value[:200])))
    return any(map(changes.relied_on_as, named))


def _saved_as(ws: Workspace, text: str) -> list[Record]:
    """The team memories of any type that a save with this title would revise."""
    fields = {"title": text, "summary": text, "command": text, "scopes": [PROJECT_SCOPE]}
    keys = (identity({**fields, "type": type}, "team") for type in TYPES)
    ids = filter(None, (state.owner(ws.store, "memory", "team", key) for key in keys))
    return list(filter(None, map(ws.find, ids)))
