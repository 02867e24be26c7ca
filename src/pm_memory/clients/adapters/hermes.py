"""Hermes Agent, to which pm is a memory provider. It may answer other people than its owner."""

import os
from pathlib import Path
from typing import Any

from pm_memory.clients.base import SERVER, Hook, PluginClient, Setup, folder_from
from pm_memory.clients.config_text import Edit


class Hermes(PluginClient):
    name = "hermes"
    title = "Hermes"
    program = "hermes"
    next_step = "Restart it to load the provider."
    has_server = False
    shows_notices = False
    may_answer_others = True
    reads_first_of = (".hermes.md", "HERMES.md", "AGENTS.md", "CLAUDE.md", ".cursorrules")
    plugin_files = {"__init__.py": "hermes.py.j2", "plugin.yaml": "hermes.yaml.j2"}
    hooks = {"SessionStart": Hook("start"), "Prompt": Hook("prompt")}

    def user_folder(self) -> Path:
        default = "~/AppData/Local/hermes" if os.name == "nt" else "~/.hermes"
        return folder_from("HERMES_HOME", default)

    def user_config(self) -> Path:
        return self.user_folder() / "plugins/pm/pm.json"

    def user_hooks(self) -> Path:
        return self.user_folder() / "plugins/pm/__init__.py"

    def server_keys(self, settings: dict[str, Any]) -> tuple[str, ...]:
        return (SERVER,)

    def other_edits(self, setup: Setup) -> list[Edit]:
        """Hermes takes one provider at a time, so choosing pm would switch another off."""
        from pm_memory.clients.settings_files import value_edit

        path = self.user_folder() / "config.yaml"
        keys = ("memory", "provider")
        edit = value_edit(path, "yaml", keys, SERVER, setup.choices, replaces=setup.force)
        return [edit._replace(what="memory provider")]


CLIENT = Hermes()
