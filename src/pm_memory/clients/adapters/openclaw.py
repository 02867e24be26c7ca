"""OpenClaw. pm's plugin leaves its memory slot alone."""

from pathlib import Path
from typing import Any

from pm_memory.base.project import Project
from pm_memory.clients.base import SERVER, Assistant, Scope, Setup, folder_from, read_settings
from pm_memory.clients.config_text import Edit
from pm_memory.clients.payloads import field, items
from pm_memory.clients.settings_files import list_item_edit, value_edit

# Without this access OpenClaw does not show a plugin the prompt.
_PLUGIN_ENTRY = {"enabled": True, "hooks": {"allowConversationAccess": True}}


class OpenClaw(Assistant):
    name = "openclaw"
    title = "OpenClaw"
    program = "openclaw"
    next_step = "Restart its gateway to load the plugin, which reads each prompt."
    user_file = "extensions/pm/pm.json"
    user_hooks_file = "extensions/pm/index.js"
    plugin_files = {
        "index.js": "openclaw.js.j2",
        "package.json": "openclaw-package.json.j2",
        "openclaw.plugin.json": "openclaw-manifest.json.j2",
    }

    def user_folder(self) -> Path:
        default = folder_from("OPENCLAW_HOME", "~") / ".openclaw"
        return folder_from("OPENCLAW_STATE_DIR", str(default))

    def _settings_file(self) -> Path:
        return folder_from("OPENCLAW_CONFIG_PATH", str(self.user_folder() / "openclaw.json"))

    def _plugin_settings(self) -> Any:
        return read_settings(self._settings_file(), None, "json5").get("plugins")

    def other_edits(self, setup: Setup) -> list[Edit]:
        path, keys = self._settings_file(), ("plugins", "entries", SERVER)
        edit = value_edit(path, "json5", keys, _PLUGIN_ENTRY, setup.choices, replaces=setup.force)
        edits = [edit._replace(what="plugin switched on")]
        # Starting such a list would switch every other plugin off.
        if items(self._plugin_settings(), "allow"):
            keys_of_list = ("plugins", "allow")
            edits.append(list_item_edit(path, None, "json5", keys_of_list, SERVER, setup.choices))
        return edits

    def steps_left(self, project: Project, scope: Scope) -> list[str]:
        settings = self._plugin_settings()
        if field(settings, "enabled") is False or SERVER in items(settings, "deny"):
            return [f"`plugins.enabled` or `plugins.deny` in {self._settings_file()} stops pm."]
        return []


CLIENT = OpenClaw()
