"""Start a server as a client would, and make one real call."""

import os
import tempfile
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import TextContent

from pm_memory.clients.launch import Launch
from pm_memory.tools.catalog import tools_for

_TIMEOUT = 30  # seconds: as long as Claude Code waits
_MAX_DETAIL = 300


def call_server(program: list[str], launch: Launch, folder: Path) -> tuple[bool, str]:
    """Whether the call worked, and what happened."""
    args = [*program[1:], *launch._replace(project=None).args]
    server = StdioServerParameters(command=program[0], args=args, cwd=folder, env=dict(os.environ))
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            return anyio.run(_call, server, _first_call(launch), errors)
        except TimeoutError:
            return False, f"no answer within {_TIMEOUT} seconds"
        except Exception as error:  # the client wraps every way to fail in exception groups
            errors.seek(0)
            last_line = errors.read().strip().rpartition("\n")[2]
            return False, (last_line or _reason(error))[:_MAX_DETAIL]


def _first_call(launch: Launch) -> str:
    names = [tool.name for tool in tools_for(launch.profile, read_only=True)]
    if "get_project_context" in names:
        return "get_project_context"
    return "read_graph"


async def _call(server: StdioServerParameters, tool: str, errors: Any) -> tuple[bool, str]:
    with anyio.fail_after(_TIMEOUT):
        async with Client(stdio_client(server, errlog=errors)) as client:
            count = len((await client.list_tools()).tools)
            result = await client.call_tool(tool, {})
    if result.is_error:
        texts = [part.text for part in result.content if isinstance(part, TextContent)]
        return False, " ".join(texts)[:_MAX_DETAIL]
    return True, f"started with {count} tools and answered {tool}"


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
