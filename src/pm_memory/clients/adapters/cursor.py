"""Cursor. Written from its documentation, and untried in the real client."""

from pathlib import Path
from typing import Any

from pm_memory.clients.base import HOOK_TIMEOUT, Client, Hook, Scope
from pm_memory.clients.events import Answer, Event
from pm_memory.clients.payloads import Payload, exit_code, first_text, items, parse_row, text


class Cursor(Client):
    name = "cursor"
    title = "Cursor"
    program = "cursor"
    next_step = "Restart it, and switch pm on in its MCP settings if it is off."
    own_files = (".cursor/rules", ".cursorrules")
    project_file = ".cursor/mcp.json"
    user_file = "mcp.json"
    syntax = "jsonc"
    server_fields = {"type": "stdio"}
    hooks_file = ".cursor/hooks.json"
    user_hooks_file = "hooks.json"
    hook_layout = "flat"
    also_runs_hooks_of = ("claude-code",)
    launch_variable = "CURSOR_PROJECT_DIR"
    can_ask = False  # it accepts `ask` before a tool, and does not enforce it
    shows_notices = False
    starts_late = True  # it sends no start after a compaction
    loads_files = r"agents\.md|\.cursor/rules/.+\.mdc?|\.cursorrules"
    session_fields = ("conversation_id", "session_id")
    edit_tools = ("Write", "Delete")
    shell_tools = ("Shell",)
    folder_argument = "working_directory"
    hooks = {
        "sessionStart": Hook("start"),
        "beforeSubmitPrompt": Hook("prompt", takes_context=False),
        "preToolUse": Hook("before_tool", (*edit_tools, "Shell"), takes_context=False),
        "postToolUse": Hook("after_tool", ("Read", "Shell", *edit_tools)),
        "postToolUseFailure": Hook("after_tool", ("Shell",)),
        "preCompact": Hook("before_compaction", takes_context=False),
        "stop": Hook("stop", takes_context=False),
    }

    def user_folder(self) -> Path:
        return Path.home() / ".cursor"

    def project_variable(self, scope: Scope) -> str:
        return "${workspaceFolder}"

    def hook_entry(self, line: str) -> dict[str, Any]:
        return {"command": line, "timeout": HOOK_TIMEOUT}

    def event_named(self, name: str) -> str | None:
        if name == "user-prompt-submit":  # as Claude Code's hook files call it
            return "beforeSubmitPrompt"
        return super().event_named(name)

    def read_event(self, name: str, payload: Payload) -> Event:
        first_root = next(iter(items(payload, "workspace_roots")), "")
        return super().read_event(name, {**payload, "cwd": text(payload, "cwd") or first_root})

    def read_result(self, name: str, payload: Payload) -> tuple[str, int | None]:
        result = parse_row(text(payload, "tool_output").encode())
        output = first_text(result, "stdout", "output") + text(result, "stderr")
        return output or text(payload, "error_message"), exit_code(result, "exitCode")

    def write_answer(self, event: Event, answer: Answer) -> dict[str, Any]:
        if answer.decision:
            messages = {"agent_message": answer.reason, "user_message": answer.reason}
            return {"permission": answer.decision, **messages}
        return {"additional_context": answer.context} if answer.context else {}


CLIENT = Cursor()
