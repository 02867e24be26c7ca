"""What is kept of a tool call: the files that it edited, and the command that it ran."""

import re

from pm_memory.base import paths
from pm_memory.capture import work_log
from pm_memory.clients.events import Event
from pm_memory.store.workspace import Workspace

_LOOKING_AROUND = frozenset("git ls cat head tail sed grep rg find echo pwd wc which gh".split())
_WRITING = (
    r"(?<![\d>-])>(?!&|\s*/dev/null)| -p?i\b|--(?:fix|write)\b"
    r"|\b(?:apply|codegen|cp|fmt|format|generate|mv|patch|tee|touch)\b"
)


def after_tool(ws: Workspace, event: Event) -> None:
    if event.tool.kind == "shell":
        work_log.note(ws, event.session, "used the shell")
        if re.search(_WRITING, event.tool.command):
            work_log.note(ws, event.session, "wrote through the shell")
        if not _only_looks_around(event.tool.command) and ws.settings.get("hooks.commands"):
            from pm_memory.capture.commands import observe

            observe(ws, event)
    elif event.tool.kind == "edit" and ws.settings.get("hooks.summary"):
        for path in paths.all_within(ws.project, event.cwd, event.tool.paths):
            work_log.note(ws, event.session, "edited", path)


def _only_looks_around(command: str) -> bool:
    """Most commands are of this kind, and need not wait for the code that reads a line to load."""
    return command.strip().partition(" ")[0] in _LOOKING_AROUND and "&&" not in command
