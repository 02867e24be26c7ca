"""The two tools of an agent that reaches pm through a plugin, and has no server.

Such an agent may be answering other people, so it is usually kept to the team's memories.
"""

from typing import Any

from pm_memory.errors import invalid
from pm_memory.memories import render
from pm_memory.memories.draft import new_draft
from pm_memory.memories.save import save
from pm_memory.memory_types import TYPES
from pm_memory.search import ladder
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool, parse_arguments

_LASTING_TYPES = tuple(name for name, entry in TYPES.items() if entry.is_lasting)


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
            Param("type", required=True, choices=_LASTING_TYPES),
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


def call(ws: Workspace, name: str, given: Arguments) -> dict[str, Any]:
    tools = {tool.name: tool for tool in _offered(ws.caller.read_only)}
    if name not in tools:
        raise invalid(f"that tool is not offered here. Use: {', '.join(tools)}.")
    arguments = parse_arguments(tools[name], given)
    reply: dict[str, Any] = tools[name].run(ws, arguments).data
    return reply
