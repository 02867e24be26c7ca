"""The MCP server: a thin front over the Service."""

import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pm_memory import __version__
from pm_memory.base import processes
from pm_memory.install.presence import why_no_tools
from pm_memory.server.service import Call, Outcome, Service, answer
from pm_memory.server.supervisor import Supervisor
from pm_memory.tool import Tool

_INSTRUCTIONS = "Project memory: search it, and save decisions and rules."


def describe(tool: Tool, *, brief: bool = False) -> types.Tool:
    # Codex cancels a write unless it is told that the tool stays on this machine.
    annotations = types.ToolAnnotations(open_world_hint=False)
    if tool.read_only:
        annotations.read_only_hint = True
    else:
        annotations.destructive_hint = tool.destructive
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema(brief=brief),
        output_schema=dict(tool.output_schema) if tool.output_schema else None,
        annotations=annotations,
    )


def build(service: Service) -> Server[Any]:
    """A server that does its work in this process."""

    async def on_a_thread(call: Call) -> Outcome:
        return await anyio.to_thread.run_sync(answer, service, call)

    def warm_up_soon() -> None:
        # A moment later, so that loading the model does not hold up the list of tools.
        threading.Timer(0.05, service.warm_up).start()

    processes.share_among_threads()
    return _server(service.tools, on_a_thread, warm_up_soon)


def _server(
    tools: list[Tool],
    run: Callable[[Call], Awaitable[Outcome]],
    warm_up: Callable[[], None],
    note: str | None = None,
) -> Server[Any]:
    async def list_tools(ctx: ServerRequestContext[Any], params: Any) -> types.ListToolsResult:
        if tools:
            warm_up()
        # Claude Code sends the list with every request, and lets an agent pass unlisted arguments.
        brief = _client_name(ctx) == "claude-code"
        return types.ListToolsResult(tools=[describe(tool, brief=brief) for tool in tools])

    async def call_tool(
        ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        outcome = await run(Call(params.name, params.arguments or {}, _client_name(ctx)))
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=outcome.text)],
            is_error=outcome.is_error,
            structured_content=outcome.structured,
        )

    has_ladder = any(tool.ladder_step for tool in tools)
    return Server(
        "pm",
        version=__version__,
        instructions=_INSTRUCTIONS if has_ladder else note,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _client_name(ctx: ServerRequestContext[Any]) -> str | None:
    client = ctx.session.client_params
    return client.client_info.name[:100] if client else None


def serve_stdio(service: Service) -> None:
    """Here `service` only lists the tools. A worker process answers, with a Service like it."""

    async def run() -> None:
        async with stdio_server() as (read, write), anyio.create_task_group() as tasks:
            supervisor, note = Supervisor(service, tasks), why_no_tools(service.start)
            tools = service.tools if note is None else []
            server = _server(tools, supervisor.answer, supervisor.warm_up, note or None)
            await server.run(read, write, server.create_initialization_options())
            tasks.cancel_scope.cancel()

    service.session = os.environ.get("CLAUDE_CODE_SESSION_ID") or f"pm-{os.urandom(6).hex()}"
    # Ctrl+C is how Claude Code stops a server. Every write is already on disk.
    with suppress(KeyboardInterrupt):
        anyio.run(run)
