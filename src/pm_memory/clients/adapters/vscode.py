"""The agent built into Visual Studio Code. Written from its documentation, and untried in it.

Where VS Code runs Copilot CLI as its agent, `copilot.py` reads the payloads.
"""

from pathlib import Path
from typing import Any

from pm_memory.clients.base import Client, Hook, Scope, application_data, short_id
from pm_memory.clients.events import Event, ToolCall
from pm_memory.clients.payloads import (
    Payload,
    file_edit,
    file_read,
    first_text,
    items,
    patch_edit,
    text,
)

_EDIT_TOOLS = (
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
    "edit_notebook_file",
    "editFiles",
)


class VSCode(Client):
    name = "vscode"
    title = "VS Code"
    known_as = ("visual-studio-code",)
    program = "code"
    next_step = "Run `MCP: List Servers` in it to start the server."
    own_files = (".github/copilot-instructions.md", ".github/instructions")
    project_file = ".vscode/mcp.json"
    loads_files = r"agents\.md|\.github/(copilot-instructions|instructions/.+\.instructions)\.md"
    syntax = "jsonc"
    servers_key = "servers"
    hooks_file = ".github/hooks/pm-vscode.json"
    hook_layout = "flat"
    also_runs_hooks_of = ("copilot", "claude-code")
    starts_late = True  # it sends no start after a compaction
    # It ignores matchers, so the hooks around tools see every tool.
    hooks = {
        "SessionStart": Hook("start"),
        "SubagentStart": Hook("subagent_start"),
        "UserPromptSubmit": Hook("prompt"),
        "PreToolUse": Hook("before_tool"),
        "PostToolUse": Hook("after_tool"),
        "PreCompact": Hook("before_compaction", takes_context=False),
        "Stop": Hook("stop", takes_context=False),
    }

    def user_folder(self) -> Path:
        return application_data() / "Code"

    def user_config(self) -> Path:
        return self.user_folder() / "User/mcp.json"

    def user_hooks(self) -> Path:
        return Path.home() / ".copilot/hooks/pm-vscode.json"

    def project_variable(self, scope: Scope) -> str | None:
        # It is not resolved in a person's own settings, whose servers start in the open folder.
        if scope != "project":
            return None
        return "${workspaceFolder}"

    def server_entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        return {"type": "stdio"} | super().server_entry(command, env)

    def read_event(self, name: str, payload: Payload) -> Event:
        session = first_text(payload, "session_id", "sessionId")
        return super().read_event(name, payload)._replace(session=short_id(session))

    def read_tool_call(self, name: str, payload: Payload) -> ToolCall:
        tool, given = text(payload, "tool_name"), payload.get("tool_input")
        if tool == "run_in_terminal":  # its result has no documented exit code
            output = text(payload, "tool_response")
            return ToolCall("shell", command=text(given, "command"), output=output)
        if tool == "runSubagent":
            return ToolCall("delegate", task=text(given, "prompt"))
        if tool == "read_file":
            return file_read(text(given, "filePath"))
        if tool == "apply_patch":
            return patch_edit(text(given, "input"))
        if tool not in _EDIT_TOOLS:
            return ToolCall("other")
        edits = items(given, "replacements") or [given]
        paths = [text(edit, "filePath") for edit in edits]
        paths += [text(path) for path in items(given, "files")]
        old = [text(edit, "oldString") for edit in edits]
        new = [first_text(edit, "newString", "content", "code", "newCode") for edit in edits]
        return file_edit(paths, old, new)


CLIENT = VSCode()
