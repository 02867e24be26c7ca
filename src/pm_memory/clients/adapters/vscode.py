"""The agent built into Visual Studio Code. Written from its documentation, and untried in it.

Where VS Code runs Copilot CLI as its agent, `copilot.py` reads the payloads.
"""

from pathlib import Path

from pm_memory.clients.base import Client, Hook, Scope, application_data, read_settings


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
    user_file = "User/mcp.json"
    servers_key = "servers"
    server_fields = {"type": "stdio"}
    hooks_file = ".github/hooks/pm-vscode.json"
    hook_layout = "flat"
    also_runs_hooks_of = ("copilot", "claude-code")
    starts_late = True  # it sends no start after a compaction
    session_fields = ("session_id", "sessionId")
    read_tools = ("read_file",)
    edit_tools = (
        "create_file",
        "replace_string_in_file",
        "multi_replace_string_in_file",
        "insert_edit_into_file",
        "edit_notebook_file",
        "editFiles",
        "apply_patch",
    )
    shell_tools = ("run_in_terminal",)  # its result has no documented exit code
    delegating_tools = ("runSubagent",)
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

    def user_hooks(self) -> Path:
        return Path.home() / ".copilot/hooks/pm-vscode.json"

    def loads_hooks_of(self, other: str) -> bool:
        settings = read_settings(self.user_folder() / "User/settings.json", None, "jsonc")
        is_switched_off = other == "claude-code" and not settings.get("chat.useClaudeHooks")
        return super().loads_hooks_of(other) and not is_switched_off

    def project_variable(self, scope: Scope) -> str | None:
        # It is not resolved in a person's own settings, whose servers start in the open folder.
        return "${workspaceFolder}" if scope == "project" else None


CLIENT = VSCode()
