"""Claude Code. Its skill and personal settings are in `instructions` and `claude_settings`."""

from pathlib import Path
from typing import Any

from pm_memory.clients.base import Client, folder_from


class ClaudeCode(Client):
    name = "claude-code"
    title = "Claude Code"
    project_file = ".mcp.json"
    instructions_file = "CLAUDE.md"
    next_step = "Start a new conversation to load the server."

    def user_config(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json"

    def entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        # Without alwaysLoad the model sees only the tools' names, and not when to call them.
        return super().entry(command, env) | {"alwaysLoad": True}
