"""Cursor. Written from its documentation, and untried in the real client."""

import json
from pathlib import Path
from typing import Any

from pm_memory.clients.base import HOOK_TIMEOUT, Client, Hook, Scope, in_folder, short_id
from pm_memory.clients.events import Answer, Event, ToolCall
from pm_memory.clients.payloads import (
    Payload,
    exit_code,
    file_edit,
    file_read,
    first_text,
    items,
    text,
)

_EDIT_TOOLS = ("Write", "Delete")


class Cursor(Client):
    name = "cursor"
    title = "Cursor"
    program = "cursor"
    next_step = "Restart it, and switch pm on in its MCP settings if it is off."
    own_files = (".cursor/rules", ".cursorrules")
    project_file = ".cursor/mcp.json"
    syntax = "jsonc"
    hooks_file = ".cursor/hooks.json"
    hook_layout = "flat"
    also_runs_hooks_of = ("claude-code",)
    launch_variable = "CURSOR_PROJECT_DIR"
    can_ask = False  # it accepts `ask` before a tool, and does not enforce it
    shows_notices = False
    starts_late = True  # it sends no start after a compaction
    loads_files = r"agents\.md|\.cursor/rules/.+\.mdc?|\.cursorrules"
    hooks = {
        "sessionStart": Hook("start"),
        "beforeSubmitPrompt": Hook("prompt", takes_context=False),
        "preToolUse": Hook("before_tool", (*_EDIT_TOOLS, "Shell"), takes_context=False),
        "postToolUse": Hook("after_tool", ("Read", "Shell", *_EDIT_TOOLS)),
        "postToolUseFailure": Hook("after_tool", ("Shell",)),
        "preCompact": Hook("before_compaction", takes_context=False),
        "stop": Hook("stop", takes_context=False),
    }

    def user_folder(self) -> Path:
        return Path.home() / ".cursor"

    def user_config(self) -> Path:
        return self.user_folder() / "mcp.json"

    def user_hooks(self) -> Path:
        return self.user_folder() / "hooks.json"

    def project_variable(self, scope: Scope) -> str:
        return "${workspaceFolder}"

    def server_entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        return {"type": "stdio"} | super().server_entry(command, env)

    def hook_entry(self, line: str) -> dict[str, Any]:
        return {"command": line, "timeout": HOOK_TIMEOUT}

    def event_named(self, name: str) -> str | None:
        if name == "user-prompt-submit":  # as Claude Code's hook files call it
            return "beforeSubmitPrompt"
        return super().event_named(name)

    def read_event(self, name: str, payload: Payload) -> Event:
        event = super().read_event(name, payload)
        first_root = next(iter(items(payload, "workspace_roots")), "")
        event = event._replace(
            session=short_id(first_text(payload, "conversation_id", "session_id")),
            cwd=event.cwd or text(first_root),
        )
        return in_folder(event, text(payload, "tool_input", "working_directory"))

    def read_tool_call(self, name: str, payload: Payload) -> ToolCall:
        tool, given = text(payload, "tool_name"), payload.get("tool_input")
        if tool == "Shell":
            result = _tool_output(payload)
            output = first_text(result, "stdout", "output") + text(result, "stderr")
            return ToolCall(
                "shell",
                command=text(given, "command"),
                output=output or text(payload, "error_message"),
                exit_code=exit_code(result, "exitCode"),
            )
        path = first_text(given, "file_path", "path")
        if tool in _EDIT_TOOLS:
            new = first_text(given, "new_string", "content", "contents")
            return file_edit([path], [text(given, "old_string")], [new])
        if tool != "Read":
            return ToolCall("other")
        return file_read(path)

    def write_answer(self, event: Event, answer: Answer) -> dict[str, Any]:
        if answer.decision:
            messages = {"agent_message": answer.reason, "user_message": answer.reason}
            return {"permission": answer.decision, **messages}
        if not answer.context:
            return {}
        return {"additional_context": answer.context}


def _tool_output(payload: Payload) -> Any:
    try:
        return json.loads(text(payload, "tool_output"))
    except (ValueError, RecursionError):
        return None


CLIENT = Cursor()
