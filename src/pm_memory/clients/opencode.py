"""OpenCode."""

from pathlib import Path
from typing import Any

from pm_memory.clients import jsonc
from pm_memory.clients.base import Client, folder_from
from pm_memory.clients.launch import SERVER


class OpenCode(Client):
    name = "opencode"
    title = "OpenCode"
    project_file = "opencode.json"
    instructions_file = "AGENTS.md"
    comments = True

    def user_config(self) -> Path:
        return _config_in(folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode")

    def project_config(self, root: Path) -> Path:
        return _config_in(root)

    def entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        return {"type": "local", "command": command} | ({"environment": env} if env else {})

    def keys(self, settings: dict[str, Any]) -> jsonc.Keys:
        """Version 2 reads both layouts and version 1 only the flat one, so that is the default."""
        nested = jsonc.lookup(settings, ("mcp", "servers"))
        # In version 1, `servers` could be the name of a server, whose `type` is a string.
        is_v2 = isinstance(nested, dict) and not isinstance(nested.get("type"), str)
        if is_v2 and SERVER not in settings["mcp"]:
            return ("mcp", "servers", SERVER)
        return ("mcp", SERVER)


def _config_in(folder: Path) -> Path:
    commented = folder / "opencode.jsonc"
    return commented if commented.exists() else folder / "opencode.json"
