"""Cursor."""

from pathlib import Path
from typing import Any

from pm_memory.clients.base import Client


class Cursor(Client):
    name = "cursor"
    title = "Cursor"
    project_file = ".cursor/mcp.json"
    instructions_file = "AGENTS.md"
    comments = True
    project_variable = "${workspaceFolder}"
    next_step = "Restart it, and switch pm on in its MCP settings if it is off."

    def user_config(self) -> Path:
        return Path.home() / ".cursor/mcp.json"

    def entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        return {"type": "stdio"} | super().entry(command, env)
