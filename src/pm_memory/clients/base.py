"""What pm needs to know about a client. The defaults are the common `mcpServers` JSON format."""

import os
import sys
from pathlib import Path
from typing import Any

from pm_memory.clients import jsonc
from pm_memory.clients.launch import SERVER


class Client:
    name: str
    title: str
    project_file: str | None = None  # None: it has no settings inside a project
    instructions_file: str | None = None
    servers_key = "mcpServers"
    comments = False  # whether its JSON may hold comments and trailing commas
    # Its own name for the open folder, where it does not start servers there.
    project_variable: str | None = None
    next_step = "Restart it to load the server."

    def user_config(self) -> Path:
        raise NotImplementedError

    def project_config(self, root: Path) -> Path:
        assert self.project_file
        return root / self.project_file

    def instructions(self, root: Path) -> Path | None:
        return root / self.instructions_file if self.instructions_file else None

    def entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        return {"command": command[0], "args": command[1:]} | ({"env": env} if env else {})

    def keys(self, settings: dict[str, Any]) -> jsonc.Keys:
        return (self.servers_key, SERVER)

    def read(self, text: str) -> Any:
        """Whatever is registered under pm's name, or None."""
        settings = jsonc.loads(text, comments=self.comments)
        return jsonc.lookup(settings, self.keys(settings))

    def write(self, text: str, entry: dict[str, Any]) -> str:
        keys, current = self.keys(jsonc.loads(text)), self.read(text)
        if not isinstance(current, dict) or current.keys() - entry.keys():
            return jsonc.put(text, keys, entry)
        for key, value in entry.items():  # one at a time, to keep the comments between them
            text = jsonc.put(text, (*keys, key), value)
        return text

    def erase(self, text: str) -> str:
        return jsonc.remove(text, self.keys(jsonc.loads(text)))


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def application_data() -> Path:
    """Where desktop applications keep their settings."""
    folders = {
        "darwin": Path.home() / "Library/Application Support",
        "win32": folder_from("APPDATA", "~/AppData/Roaming"),
    }
    return folders.get(sys.platform) or folder_from("XDG_CONFIG_HOME", "~/.config")
