"""Gemini CLI."""

from pathlib import Path

from pm_memory.clients import jsonc
from pm_memory.clients.base import Client, folder_from
from pm_memory.clients.config_files import peek
from pm_memory.clients.config_text import Unusable


class Gemini(Client):
    name = "gemini"
    title = "Gemini CLI"
    project_file = ".gemini/settings.json"
    comments = True

    def user_config(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini/settings.json"

    def instructions(self, root: Path) -> Path:
        """GEMINI.md, unless the project's settings make it read AGENTS.md."""
        try:
            settings = jsonc.loads(peek(self.project_config(root), root))
        except Unusable:
            settings = {}  # reported when the server entry is planned
        names = jsonc.lookup(settings, ("context", "fileName"))
        reads_agents = "AGENTS.md" in (names if isinstance(names, list) else [names])
        return root / ("AGENTS.md" if reads_agents else "GEMINI.md")
