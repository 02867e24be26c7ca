"""OpenCode. Its hooks are JavaScript, so pm gives it a plugin."""

from pathlib import Path
from typing import Any

from pm_memory.clients.base import SERVER, Hook, PluginClient, Setup, folder_from
from pm_memory.clients.block import hidden_by_pm
from pm_memory.clients.config_text import Edit
from pm_memory.clients.events import Event
from pm_memory.clients.payloads import Payload, exit_code, field, items, own_words, text
from pm_memory.clients.settings_files import list_item_edit

_LAST_RESORT = "CONTEXT.md"


class OpenCode(PluginClient):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    project_file = "opencode.json"
    syntax = "jsonc"
    hooks_file = ".opencode/plugins/pm.js"
    user_hooks_file = "plugins/pm.js"
    plugin_files = {"pm.js": "opencode.js.j2"}
    reads_first_of = ("AGENTS.md", "CLAUDE.md", _LAST_RESORT)
    loads_files = r"agents\.md"
    read_tools = ("read",)
    edit_tools = ("edit", "multiedit", "write", "apply_patch", "patch")
    shell_tools = ("bash",)
    folder_argument = "workdir"
    hooks = {
        "SessionStart": Hook("start"),
        "SubagentStart": Hook("subagent_start"),
        "Prompt": Hook("prompt"),  # also brings a subagent's task
        "BeforeTool": Hook("before_tool", (*edit_tools, "bash"), takes_context=False),
        "AfterTool": Hook("after_tool", ("read", "bash", *edit_tools)),
        "PreCompact": Hook("before_compaction", takes_context=False),
        "Stop": Hook("stop", takes_context=False),
    }

    def user_folder(self) -> Path:
        return folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode"

    def user_config(self) -> Path:
        return _config_in(self.user_folder())

    def project_config(self, root: Path) -> Path:
        return _config_in(root)

    def server_entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        entry: dict[str, Any] = {"type": "local", "command": command}
        if env:
            entry["environment"] = env
        return entry

    def server_keys(self, settings: dict[str, Any]) -> tuple[str, ...]:
        """Version 2 reads both layouts and version 1 only the flat one, so that is the default."""
        nested = field(settings, "mcp", "servers")
        # In version 1, `servers` could be the name of a server, whose `type` is a string.
        is_v2 = isinstance(nested, dict) and not isinstance(nested.get("type"), str)
        if is_v2 and SERVER not in settings["mcp"]:
            return ("mcp", "servers", SERVER)
        return ("mcp", SERVER)

    def other_edits(self, setup: Setup) -> list[Edit]:
        """Names CONTEXT.md in its settings where only files of pm's own would hide that."""
        if setup.scope == "user":
            return []
        is_hidden = hidden_by_pm(setup.root, self.reads_first_of) == _LAST_RESORT
        if not is_hidden and "instructions" not in setup.choices:
            return []
        path = self.project_config(setup.root)
        keys = ("instructions",)
        return [list_item_edit(path, setup.root, self.syntax, keys, _LAST_RESORT, setup.choices)]

    def read_event(self, name: str, payload: Payload) -> Event:
        event = super().read_event(name, payload)
        requests = (own_words(text(request)) for request in items(payload, "requests"))
        return event._replace(
            prompt=_unquoted(event.prompt),
            prompt_is_kept=True,  # by the plugin, in memory
            requests=tuple(map(_unquoted, filter(None, requests))),
        )

    def read_result(self, name: str, payload: Payload) -> tuple[str, int | None]:
        return text(payload, "output"), exit_code(payload, "exit")


def _config_in(folder: Path) -> Path:
    commented = folder / "opencode.jsonc"
    return commented if commented.exists() else folder / "opencode.json"


def _unquoted(prompt: str) -> str:
    """`opencode run` puts quotes around a prompt that has spaces."""
    inside = prompt[1:-1]
    is_quoted = prompt == f'"{inside}"' and '"' not in inside.replace('\\"', "")
    return inside.replace('\\"', '"') if is_quoted else prompt


CLIENT = OpenCode()
