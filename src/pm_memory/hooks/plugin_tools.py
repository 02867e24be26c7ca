"""`pm hook CLIENT tool`: a call of one of the tools that pm's plugin offers its agent."""

from typing import Any

from pm_memory.clients.base import Client, short_id
from pm_memory.clients.hook_command import HookCommand
from pm_memory.clients.payloads import Payload, text
from pm_memory.delivery import provider
from pm_memory.errors import PmError, invalid
from pm_memory.model import Caller
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace


def call_tool(client: Client, command: HookCommand, payload: Payload) -> dict[str, Any]:
    arguments = payload.get("tool_input")
    session = short_id(text(payload, "session_id"))
    caller = Caller("agent", client.name, session, command.read_only, not command.share_all)
    try:
        if not isinstance(arguments, dict):
            raise invalid("the arguments must be an object.")
        with coded_errors(), Workspace.open(command.project, caller) as ws:
            return provider.call(ws, text(payload, "tool_name"), arguments)
    except PmError as error:
        return {"error": str(error)}
