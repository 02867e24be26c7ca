"""The tools of each profile, and calling one."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from pm_memory.base.profiles import PROFILES
from pm_memory.model import parse_choice
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.tools.spec import Param, Reply, Tool, parse_arguments

_MODULES = {
    "core": ("read", "save"),
    "full": (
        "read",
        "save",
        "facts",
        "evidence",
        "answers",
        "traces",
        "network",
        "compiled",
        "transcripts",
        "graph",
    ),
    "graph": ("graph",),
}
# What a server with `--share team` offers. A new tool is its owner's own until it is named here.
FOR_THE_TEAM = frozenset(
    """get_project_context search_memory get_memory get_open_questions get_verified_commands
    save_decision save_constraint save_preference save_verified_command save_task_summary save_note
    update_memory remember recall capture request_status verify_context changes diff impact related
    diagnose status ask section
    graph_report graph_query compile_context create_entities create_relations
    add_observations delete_entities delete_observations delete_relations read_graph search_nodes
    open_nodes update_entities update_observations update_relations merge_entities read_conflicts
    graph_neighbors graph_path""".split()
)
PROJECT_PATH = Param("projectPath")
FORMAT = Param("format", choices=("markdown", "json"))


@cache
def tools_for(profile: str = "core", *, read_only: bool = False) -> list[Tool]:
    modules = _MODULES[parse_choice("profile", profile, PROFILES)]
    tools = [tool for name in modules for tool in import_module(f"pm_memory.tools.{name}").TOOLS]
    return [_completed(tool, profile) for tool in tools if tool.read_only or not read_only]


def _completed(tool: Tool, profile: str) -> Tool:
    own = [param for param in tool.params if profile == "full" or not param.full_only]
    formats = [FORMAT] if tool.read_only and not tool.output_schema else []
    return tool._replace(params=(*own, *formats, PROJECT_PATH))


def find(name: str) -> Tool:
    """A tool with all its parameters. Loads no more modules than it must."""
    modules = (import_module(f"pm_memory.tools.{module}") for module in _MODULES["full"])
    tool: Tool = next(tool for module in modules for tool in module.TOOLS if tool.name == name)
    return tool


def call(ws: Workspace, tool: Tool, arguments: Mapping[str, Any]) -> Reply:
    """Run a tool as it is defined, without the `format` and `projectPath` of a connection."""
    with coded_errors():
        return tool.run(ws, parse_arguments(tool, arguments))
