"""The MCP server: a thin front over the Service."""

import logging
import os
import threading
from typing import Any

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pm_memory import __version__
from pm_memory.base import idle
from pm_memory.errors import PmError, describe_fault, trace_if_debugging
from pm_memory.fronts.server.service import Service
from pm_memory.tools.spec import Tool

log = logging.getLogger(__name__)

_INSTRUCTIONS = (
    "Project memory: decisions, rules and commands from earlier conversations. "
    "Call get_project_context when you start a task, and search_memory before you choose or ask. "
    "Save what the next conversation could not learn from the code. The code outranks memory."
)


def describe(tool: Tool) -> types.Tool:
    hints: dict[str, Any] = {}
    # Codex cancels a write unless it is told that the tool stays on this machine.
    annotations = types.ToolAnnotations(open_world_hint=False)
    if tool.read_only:
        annotations.read_only_hint = True
    else:
        annotations.destructive_hint = tool.destructive
    hints["annotations"] = annotations
    if tool.output_schema:
        hints["output_schema"] = dict(tool.output_schema)
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.input_schema(), **hints
    )


def build(service: Service) -> Server[Any]:
    idle.share_one_heap()
    listing = types.ListToolsResult(tools=[describe(tool) for tool in service.tools])

    async def list_tools(ctx: ServerRequestContext[Any], params: Any) -> types.ListToolsResult:
        # A moment later, so that loading the model does not hold up this reply.
        threading.Timer(0.05, service.warm_up).start()
        return listing

    async def call_tool(
        ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        client = ctx.session.client_params
        caller = client.client_info.name[:100] if client else None
        return await anyio.to_thread.run_sync(_answer, service, params, caller)

    has_ladder = any(tool.ladder_step for tool in service.tools)
    return Server(
        "pm",
        version=__version__,
        instructions=_INSTRUCTIONS if has_ladder else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _answer(
    service: Service, params: types.CallToolRequestParams, caller: str | None
) -> types.CallToolResult:
    try:
        reply, text = service.call(params.name, params.arguments or {}, caller)
    except PmError as error:
        trace_if_debugging(error)
        return _result(service.public(str(error)), is_error=True)
    except Exception as error:  # an exception's text could quote a secret, so only its kind leaves
        trace_if_debugging(error)
        log.error("%s failed: %s", params.name, describe_fault(error))
        return _result(f"INTERNAL_ERROR: {type(error).__name__}. Run `pm doctor`.", is_error=True)
    structured = {"structured_content": reply.data} if reply.structured else {}
    return _result(service.public(text), **structured)


def _result(text: str, **fields: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], **fields)


def serve_stdio(service: Service) -> None:
    async def run() -> None:
        server = build(service)
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())

    if os.name == "nt":  # there, a first import of NumPy on another thread hangs a stdio server
        import numpy  # noqa: F401
    service.session = os.environ.get("CLAUDE_CODE_SESSION_ID") or f"pm-{os.urandom(6).hex()}"
    try:
        anyio.run(run)
    except KeyboardInterrupt:
        pass  # how Claude Code stops a server. Every write is already on disk.
    finally:
        service.close()
