"""Hermes Agent, to which pm is a memory provider."""

import os
from pathlib import Path

from pm_memory.clients.base import SERVER, Assistant, Setup, folder_from
from pm_memory.clients.config_text import Edit
from pm_memory.clients.settings_files import value_edit


class Hermes(Assistant):
    name = "hermes"
    title = "Hermes"
    program = "hermes"
    next_step = "Restart it to load the provider."
    user_file = "plugins/pm/pm.json"
    user_hooks_file = "plugins/pm/__init__.py"
    reads_first_of = (".hermes.md", "HERMES.md", "AGENTS.md", "CLAUDE.md", ".cursorrules")
    plugin_files = {"__init__.py": "hermes.py.j2", "plugin.yaml": "hermes.yaml.j2"}

    def user_folder(self) -> Path:
        default = "~/AppData/Local/hermes" if os.name == "nt" else "~/.hermes"
        return folder_from("HERMES_HOME", default)

    def other_edits(self, setup: Setup) -> list[Edit]:
        """Hermes takes one provider at a time, so choosing pm would switch another off."""
        path = self.user_folder() / "config.yaml"
        keys = ("memory", "provider")
        edit = value_edit(path, "yaml", keys, SERVER, setup.choices, replaces=setup.force)
        return [edit._replace(what="memory provider")]


CLIENT = Hermes()
