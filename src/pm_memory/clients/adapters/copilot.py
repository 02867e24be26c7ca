"""GitHub Copilot CLI. Its tools take Claude Code's names in hooks, but keep their own arguments."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pm_memory.base.project import Project
from pm_memory.clients.base import (
    Client,
    Hook,
    Scope,
    Transcript,
    TranscriptReader,
    folder_from,
    read_settings,
)
from pm_memory.clients.events import Answer, Event, Message, Speaker
from pm_memory.clients.payloads import Payload, field, items, own_words, text
from pm_memory.clients.transcripts import conversation

# A failed command is a "success" of the tool. Only the last line of the result tells them apart.
_STATUS_LINE = r"<(?:shellId: \S+ completed|exited) with exit code (\d{1,3})>"
_FLUSH_SECONDS = 0.5
_TAIL_BYTES = 8192
_SPEAKERS: dict[str, Speaker] = {"user.message": "person", "assistant.message": "assistant"}


class _Reader(TranscriptReader):
    def may_hold_words(self, line: bytes) -> bool:
        return b'.message"' in line or b'"session.start"' in line

    def messages(self, row: Payload) -> Iterator[Message]:
        if row.get("type") == "session.start":
            self.header = row.get("data")
        speaker = _SPEAKERS.get(text(row, "type"))
        if speaker is None or row.get("agentId"):
            return
        yield Message(
            uuid=text(row, "id"),
            session=text(self.header, "sessionId"),
            speaker=speaker,
            at=text(row, "timestamp"),
            branch=text(self.header, "context", "branch"),
            text=own_words(text(row, "data", "content")),
            cwd=text(self.header, "context", "cwd"),
        )


class Copilot(Client):
    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"
    own_files = (".github/copilot-instructions.md", ".github/instructions")
    project_file = ".github/mcp.json"
    user_file = "mcp-config.json"
    prefers_server_of = "claude-code"
    hooks_file = ".github/hooks/pm-copilot.json"
    user_hooks_file = "hooks/pm-copilot.json"
    hook_layout = "flat"
    also_runs_hooks_of = ("vscode", "claude-code")
    launch_variable = "COPILOT_PROJECT_DIR"
    shows_notices = False
    starts_late = True  # it sends no start after a compaction
    transcript_reader = _Reader
    loads_files = r"(agents|claude)\.md|\.github/copilot-instructions\.md"
    # Inside a subagent, `session_id` is the subagent's own.
    session_fields = ("parent_agent_id", "session_id", "sessionId")
    edit_tools = ("Edit", "Write")
    shell_tools = ("Bash", "PowerShell")
    hooks = {
        "SessionStart": Hook("start"),
        "SubagentStart": Hook("subagent_start"),
        "UserPromptSubmit": Hook("prompt"),  # also brings a subagent's task
        "PreToolUse": Hook("before_tool", (*edit_tools, *shell_tools)),
        "PostToolUse": Hook("after_tool", ("Read", *edit_tools, *shell_tools)),
        "PreCompact": Hook("before_compaction", takes_context=False),
        "Stop": Hook("stop", takes_context=False),
    }

    def user_folder(self) -> Path:
        return folder_from("COPILOT_HOME", "~/.copilot")

    def steps_left(self, project: Project, scope: Scope) -> list[str]:
        settings = read_settings(self.user_folder() / "config.json", None, "jsonc")
        trusted = [Path(text(folder)) for folder in items(settings, "trustedFolders")]
        if scope == "user" or any(project.root.is_relative_to(folder) for folder in trusted):
            return []
        return ["Start Copilot here and trust the folder, or it loads neither server nor hooks."]

    def read_event(self, name: str, payload: Payload) -> Event:
        # A resumed conversation has lost its pack, so every start is a new one.
        return super().read_event(name, payload)._replace(cause="startup", prompt_is_kept=True)

    def completed(self, event: Event) -> Event:
        """No payload has the agent's last words, so they come from the transcript."""
        if event.moment != "stop" or not event.captures:
            return event
        with suppress(OSError, ValueError):
            _wait_for_end_of_turn(event.transcript)
        said = [message.text for message in conversation(event) if message.speaker == "assistant"]
        return event._replace(last_message=said[-1]) if said else event

    def read_result(self, name: str, payload: Payload) -> tuple[str, int | None]:
        result = text(payload, "tool_result", "text_result_for_llm")
        output, _, last_line = result.rstrip().rpartition("\n")
        status = re.fullmatch(_STATUS_LINE, last_line)
        if status is None or field(payload, "tool_input", "detach"):
            return result, None
        return output, int(status[1])

    def has_failed(self, name: str, payload: Payload) -> bool:
        return field(payload, "tool_result", "result_type") not in (None, "success")

    def write_answer(self, event: Event, answer: Answer) -> dict[str, Any]:
        if answer.decision:
            return {
                "permissionDecision": answer.decision,
                "permissionDecisionReason": answer.reason,
            }
        return {"additionalContext": answer.context} if answer.context else {}

    def transcripts(self, roots: Iterable[Path]) -> list[Transcript]:
        files = self.user_folder().glob("session-state/*/events.jsonl")
        return self._held_in(roots, files, "data", "context", "cwd")


def _wait_for_end_of_turn(transcript: str) -> None:
    """Copilot writes its rows about 0.1 s late. The last of a turn notes the start of this hook."""
    deadline = time.monotonic() + _FLUSH_SECONDS
    with open(transcript, "rb") as file:
        file.seek(max(os.path.getsize(transcript) - _TAIL_BYTES, 0))
        tail = file.read()
        while time.monotonic() < deadline:
            last_hook_row = tail.rpartition(b'"hook.')[2]
            if last_hook_row.startswith(b'start"') and b'"agentStop"' in last_hook_row:
                return
            time.sleep(0.02)
            tail += file.read()


CLIENT = Copilot()
