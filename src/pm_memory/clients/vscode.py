"""Visual Studio Code."""

from pathlib import Path
from typing import Any

from pm_memory.clients.base import Client, application_data


class VSCode(Client):
    name = "vscode"
    title = "VS Code"
    project_file = ".vscode/mcp.json"
    instructions_file = "AGENTS.md"
    servers_key = "servers"
    comments = True
    project_variable = "${workspaceFolder}"
    next_step = "Run `MCP: List Servers` in it to start the server."

    def user_config(self) -> Path:
        return application_data() / "Code/User/mcp.json"

    def entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        return {"type": "stdio"} | super().entry(command, env)
