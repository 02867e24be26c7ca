"""The two tools of an agent that reaches pm through a plugin, and has no server.

Such an agent may be answering other people, so it is usually kept to the team's memories.
"""

from typing import Any

from pm_memory.clients.base import short_id
from pm_memory.clients.hook_command import HookCommand
from pm_memory.clients.payloads import Payload, text
from pm_memory.errors import PmError, invalid
from pm_memory.memories import render
from pm_memory.memories.draft import new_draft
from pm_memory.memories.save import save
from pm_memory.memory_types import LASTING, TYPES
from pm_memory.model import Caller
from pm_memory.search import ladder
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool, parse_arguments


def _recall(ws: Workspace, args: Arguments) -> Reply:
    found = ladder.search(ws, args["query"], types=list(TYPES))
    lines = [render.entry(result.record) for result in found.results if result.confident]
    return Reply({"memories": render.framed(lines) if lines else "None is about that."})


def _remember(ws: Workspace, args: Arguments) -> Reply:
    fields = {name: args.get(name) for name in ("title", "summary", "when")}
    saved = save(ws, new_draft(ws, args["type"], fields, visibility="team"))
    return Reply({"id": saved.record.id, "outcome": saved.outcome})


_TOOLS = (
    Tool(
        "pm_recall",
        "Search the project's memory: its decisions, rules, facts and known pitfalls.",
        "",
        (Param("query", required=True),),
        _recall,
        read_only=True,
    ),
    Tool(
        "pm_remember",
        "Save something lasting about the project, for the whole team and its coding agents.",
        "Never save secrets, guesses or anything personal.",
        (
            Param("type", required=True, choices=LASTING),
            Param("title", required=True),
            Param("summary", about="What holds, and why.", required=True),
            Param("when", about="The tasks or symptoms in which it matters."),
        ),
        _remember,
    ),
)


def _offered(read_only: bool) -> list[Tool]:
    return [tool for tool in _TOOLS if tool.read_only or not read_only]


def schemas(*, read_only: bool) -> list[dict[str, Any]]:
    return [
        {"name": tool.name, "description": tool.description, "parameters": tool.input_schema()}
        for tool in _offered(read_only)
    ]


def call(command: HookCommand, payload: Payload) -> dict[str, Any]:
    """Answers `pm hook CLIENT tool`."""
    session, given = short_id(text(payload, "session_id")), payload.get("tool_input")
    caller = Caller("agent", command.client, session, command.read_only, not command.share_all)
    tools = {tool.name: tool for tool in _offered(command.read_only)}
    tool = tools.get(text(payload, "tool_name"))
    try:
        if not isinstance(given, dict):
            raise invalid("the arguments must be an object.")
        if tool is None:
            raise invalid(f"that tool is not offered here. Use: {', '.join(tools)}.")
        with coded_errors(), Workspace.open(command.project, caller) as ws:
            return dict(tool.run(ws, parse_arguments(tool, given)).data)
    except PmError as error:
        return {"error": str(error)}
