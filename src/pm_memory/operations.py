"""The one table of what pm can do. The server, HTTP, the commands and the skills all read it.

Each feature defines its tools in its own folder, as `TOOLS`. To add a feature, add its line here.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from pm_memory.base.config import PROFILES
from pm_memory.model import parse_choice
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Param, Reply, Tool, parse_arguments


class Feature(NamedTuple):
    module: str  # imported only when its tools are wanted
    profiles: tuple[str, ...]
    for_the_team: bool  # a server with `--share team` offers its tools

    @property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(import_module(f"pm_memory.{self.module}").TOOLS)


FEATURES = (
    Feature("delivery.tools", ("core", "full"), for_the_team=True),
    Feature("search.tools", ("core", "full"), for_the_team=True),
    Feature("memories.tools", ("core", "full"), for_the_team=True),
    Feature("facts.tools", ("full",), for_the_team=True),
    Feature("search.diagnose", ("full",), for_the_team=True),
    Feature("graph.tools", ("full",), for_the_team=True),
    Feature("traces.labels", ("full",), for_the_team=False),
    Feature("evidence.tools", ("full",), for_the_team=True),
    Feature("compiled.outputs", ("full",), for_the_team=True),
    Feature("transcripts.ingest", ("full",), for_the_team=False),
    Feature("health", ("full",), for_the_team=True),
    Feature("entities.tools", ("full", "graph"), for_the_team=True),
)
PROJECT_PATH = Param("projectPath", is_rare=True)
FORMAT = Param("format", choices=("markdown", "json"), is_rare=True)


@cache
def tools_for(
    profile: str = "core", *, read_only: bool = False, team_only: bool = False
) -> list[Tool]:
    profile = parse_choice("profile", profile, PROFILES)
    tools: list[Tool] = []
    for feature in FEATURES:
        if profile in feature.profiles and (feature.for_the_team or not team_only):
            tools += feature.tools
    return [_completed(tool, profile) for tool in tools if tool.read_only or not read_only]


def _completed(tool: Tool, profile: str) -> Tool:
    own = [param for param in tool.params if profile == "full" or not param.full_only]
    formats = [FORMAT] if tool.read_only and not tool.output_schema else []
    return tool._replace(params=(*own, *formats, PROJECT_PATH))


def find(name: str) -> Tool:
    """A tool with all its parameters. Loads no more modules than it must."""
    return next(tool for feature in FEATURES for tool in feature.tools if tool.name == name)


def call(ws: Workspace, tool: Tool, arguments: Mapping[str, Any]) -> Reply:
    """Run a tool as it is defined, without the `format` and `projectPath` of a connection."""
    with coded_errors():
        return tool.run(ws, parse_arguments(tool, arguments))
