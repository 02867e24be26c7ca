"""OpenCode. Its hooks are JavaScript, so pm gives it a plugin."""

from pathlib import Path
from typing import Any

from pm_memory.clients.base import SERVER, Hook, PluginClient, Setup, folder_from, in_folder
from pm_memory.clients.config_text import Edit
from pm_memory.clients.events import Event, ToolCall
from pm_memory.clients.payloads import (
    Payload,
    exit_code,
    field,
    file_edit,
    file_read,
    first_text,
    items,
    own_words,
    patch_edit,
    text,
)

_EDIT_TOOLS = ("edit", "multiedit", "write", "apply_patch", "patch")
_LAST_RESORT = "CONTEXT.md"


class OpenCode(PluginClient):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    project_file = "opencode.json"
    syntax = "jsonc"
    hooks_file = ".opencode/plugins/pm.js"
    plugin_files = {"pm.js": "opencode.js.j2"}
    reads_first_of = ("AGENTS.md", "CLAUDE.md", _LAST_RESORT)
    loads_files = r"agents\.md"
    hooks = {
        "SessionStart": Hook("start"),
        "SubagentStart": Hook("subagent_start"),
        "Prompt": Hook("prompt"),  # also brings a subagent's task
        "BeforeTool": Hook("before_tool", (*_EDIT_TOOLS, "bash"), takes_context=False),
        "AfterTool": Hook("after_tool", ("read", "bash", *_EDIT_TOOLS)),
        "PreCompact": Hook("before_compaction", takes_context=False),
        "Stop": Hook("stop", takes_context=False),
    }

    def user_folder(self) -> Path:
        return folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode"

    def user_config(self) -> Path:
        return _config_in(self.user_folder())

    def project_config(self, root: Path) -> Path:
        return _config_in(root)

    def user_hooks(self) -> Path:
        return self.user_folder() / "plugins/pm.js"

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
        from pm_memory.clients.block import hidden_by_pm
        from pm_memory.clients.settings_files import list_item_edit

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
        event = event._replace(
            prompt=_unquoted(event.prompt),
            prompt_is_kept=True,  # by the plugin, in memory
            requests=tuple(map(_unquoted, filter(None, requests))),
        )
        return in_folder(event, text(payload, "tool_input", "workdir"))

    def read_tool_call(self, name: str, payload: Payload) -> ToolCall:
        tool, given = text(payload, "tool_name"), payload.get("tool_input")
        if tool == "bash":
            command, output = text(given, "command"), text(payload, "output")
            code = exit_code(payload, "exit")
            return ToolCall("shell", command=command, output=output, exit_code=code)
        if text(given, "patchText"):
            return patch_edit(text(given, "patchText"))
        path = text(given, "filePath")
        if tool not in _EDIT_TOOLS:
            return file_read(path)
        edits = items(given, "edits") or [given]
        old = [text(edit, "oldString") for edit in edits]
        new = [first_text(edit, "newString", "content") for edit in edits]
        return file_edit([path], old, new)


def _config_in(folder: Path) -> Path:
    commented = folder / "opencode.jsonc"
    if commented.exists():
        return commented
    return folder / "opencode.json"


def _unquoted(prompt: str) -> str:
    """`opencode run` puts quotes around a prompt that has spaces."""
    inside = prompt[1:-1]
    is_quoted = prompt == f'"{inside}"' and '"' not in inside.replace('\\"', "")
    if not is_quoted:
        return prompt
    return inside.replace('\\"', '"')


CLIENT = OpenCode()
