"""Who is calling a hook. Cursor, Copilot and VS Code also run hooks written for other clients."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from pm_memory.base.project import find_project
from pm_memory.clients import hook_command
from pm_memory.clients.base import Client, read_settings
from pm_memory.clients.catalog import client_named
from pm_memory.clients.hook_command import SOURCES, HookCommand
from pm_memory.clients.payloads import Payload, text

_COPILOT_FIELDS = ("tool_result", "initial_prompt", "stop_reason", "parent_agent_id")
_VSCODE_FIELDS = ("tool_use_id", "tool_response", "transcript_path")


def caller(registered_for: str, payload: Payload) -> str:
    """The client that sent this payload to a hook that was installed for `registered_for`.

    The payload decides where it can: a client started from another's shell inherits its variables.
    """
    if registered_for == "claude-code":
        if "cursor_version" in payload or "workspace_roots" in payload:
            return "cursor"
        if _is_claude_codes(payload):
            return "claude-code"
        return _copilot_or_vscode(payload, otherwise="copilot")
    if registered_for in ("copilot", "vscode"):
        return _copilot_or_vscode(payload, otherwise=registered_for)
    return registered_for


def _is_claude_codes(payload: Payload) -> bool:
    """Copilot and VS Code add a timestamp. If Claude Code ever does, its transcript still tells."""
    if "tool_result" in payload:
        return False
    transcripts_folder = Path(text(payload, "transcript_path")).parent.parent
    return "timestamp" not in payload or transcripts_folder.name == "projects"


def _copilot_or_vscode(payload: Payload, otherwise: str) -> str:
    if any(name in payload for name in _COPILOT_FIELDS):
        return "copilot"
    if text(payload, "transcript_path").endswith("events.jsonl"):
        return "copilot"
    if any(name in payload for name in _VSCODE_FIELDS):
        return "vscode"
    if os.environ.get("COPILOT_CLI") or os.environ.get("COPILOT_PROJECT_DIR"):
        return "copilot"
    return otherwise


def another_hook_answers(client: Client, command: HookCommand, launch_folder: str) -> bool:
    """Whether `client` runs another of pm's hooks for this event, and that one comes first.

    Its own hooks come before those of other clients, and a project's before a person's.
    """
    for name in (client.name, *client.also_runs_hooks_of):
        for source in SOURCES:
            if (name, source) == (command.client, command.source):
                return False
            if source == "plugin" or not os.path.isdir(launch_folder):
                continue
            # The agent may have moved to another repository; the client's settings have not.
            project, owner = find_project(launch_folder), client_named(name)
            files = owner.loaded_hook_files(source, project, Path(launch_folder))
            if any(_has_hook(client, owner, file, command.event) for file in files):
                return True
    return False


def _has_hook(client: Client, owner: Client, file: Path, event: str) -> bool:
    if owner.hook_layout == "plugin":
        return file.is_file()
    wanted = client.event_named(event)
    return any(client.event_named(hook.event) == wanted for hook in hooks_in(owner, file))


def hooks_in(owner: Client, file: Path) -> Iterator[HookCommand]:
    """pm's hooks in one of a client's settings files."""
    return (hook.command for hook in hook_command.listed_in(_read_settings(owner, file)))


def _read_settings(owner: Client, file: Path) -> object:
    if not file.is_file():
        return None
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        if owner.syntax != "jsonc":
            return None  # the client ignores a file that it cannot parse
    return read_settings(file, None, "jsonc")
