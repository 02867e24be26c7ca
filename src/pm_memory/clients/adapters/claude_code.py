"""Claude Code. What `pm init` adds for it alone is in `install/claude_code.py`."""

import json
import mmap
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pm_memory.base.project import Project, linked_worktrees
from pm_memory.clients.base import Client, Hook, Transcript, TranscriptReader, folder_from, short_id
from pm_memory.clients.events import Event, Message, Role, Speaker, ToolCall
from pm_memory.clients.instruction_files import slug
from pm_memory.clients.payloads import (
    Payload,
    content_text,
    field,
    first_text,
    items,
    own_words,
    teammates_task,
    text,
)

LOCAL_SETTINGS = ".claude/settings.local.json"

_ASKING_TOOL = "AskUserQuestion"
_OWN_TOOLS = "mcp__(plugin_pm_)?pm__.*"  # from the project's server or the plugin's

_SPEAKERS: dict[str, Speaker] = {"user": "person", "assistant": "assistant"}
# A row with one of these fields holds nobody's own words. A subagent's "user" is the assistant.
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "toolUseResult")
_ROLES: dict[str, Role] = {"Explore": "reader", "Plan": "reader", "fork": "fork"}
_TRANSCRIPT_LAG = 0.3  # seconds. The client writes its rows in batches.
_MAX_SLUG = 200  # the client cuts a longer name and adds a hash


class _Reader(TranscriptReader):
    def may_hold_words(self, line: bytes) -> bool:
        if b'"toolUseResult":' in line:
            return b"the user said:" in line or b'"answers":' in line
        return b'"message"' in line or b'"queued_command"' in line

    def messages(self, row: Payload) -> Iterator[Message]:
        speaker, aside = _SPEAKERS.get(text(row, "type")), _aside(row)
        is_the_clients = text(row, "message", "model") == "<synthetic>"
        if aside and not row.get("isSidechain"):
            speaker = "person"
        elif speaker is None or is_the_clients or any(row.get(name) for name in _NOT_SPOKEN):
            return
        yield Message(
            uuid=text(row, "uuid"),
            session=text(row, "sessionId"),
            speaker=speaker,
            at=text(row, "timestamp"),
            branch=text(row, "gitBranch"),
            text=own_words(aside or content_text(field(row, "message", "content"))),
            cwd=text(row, "cwd"),
            is_aside=bool(aside),
        )


def _aside(row: Payload) -> str:
    """What the person typed while the agent worked, or with a refusal, or as an answer."""
    if text(row, "attachment", "type") == "queued_command":
        is_typed = text(row, "attachment", "origin", "kind") in ("human", "")
        return content_text(field(row, "attachment", "prompt")) if is_typed else ""
    for block in items(row, "message", "content"):
        said = content_text(field(block, "content"))
        if field(block, "is_error") and said.startswith("The user doesn't want to"):
            return said.partition("the user said:")[2]
    result = row.get("toolUseResult")
    return _answers(result) if field(result, "questions") else ""


def _answers(result: object) -> str:
    answers = field(result, "answers")
    if not isinstance(answers, dict):
        return ""
    return "\n".join(answer for answer in answers.values() if isinstance(answer, str))


class ClaudeCode(Client):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    next_step = "Start a new conversation to load the server and the hooks."
    project_file = ".mcp.json"
    # Without alwaysLoad the model sees only the tools' names, and not when to call them.
    server_fields = {"alwaysLoad": True}
    hooks_file = LOCAL_SETTINGS
    user_hooks_file = "settings.json"
    hooks_are_personal = True
    launch_variable = "CLAUDE_PROJECT_DIR"
    transcript_reader = _Reader
    loads_files = r"claude(\.local)?\.md|\.claude/rules/.+\.md"
    edit_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    shell_tools = ("Bash", "PowerShell")
    delegating_tools = ("Agent", "Task")
    hooks = {
        "SessionStart": Hook("start"),
        "SubagentStart": Hook("subagent_start"),
        "UserPromptSubmit": Hook("prompt"),
        "PreToolUse": Hook(
            "before_tool",
            (*edit_tools, *delegating_tools, "PowerShell"),
            own_tools=_OWN_TOOLS,
            posix_shell="Bash",
        ),
        # What may refuse a call stays a command, since a hook whose server is absent lets it pass.
        "PostToolUse": Hook(
            "after_tool", ("Read", *edit_tools, *shell_tools, _ASKING_TOOL), is_served=True
        ),
        "PostToolUseFailure": Hook("after_tool", shell_tools, is_served=True),
        "PostToolBatch": Hook("after_batch", takes_context=False, is_served=True),
        "PreCompact": Hook("before_compaction", takes_context=False),
        "Stop": Hook("stop", takes_context=False),
        "SessionEnd": Hook("end", ("clear",), takes_context=False),
    }

    def user_folder(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")

    def user_config(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json"

    def instructions(self, root: Path) -> Path:
        return root / "CLAUDE.md"

    def project_hooks(self, project: Project, launch_folder: Path) -> list[Path]:
        shared = shared_settings_folder(project) or launch_folder
        files = [shared / LOCAL_SETTINGS, launch_folder / LOCAL_SETTINGS]
        return list(dict.fromkeys([*files, launch_folder / ".claude/settings.json"]))

    def read_event(self, name: str, payload: Payload) -> Event:
        event = super().read_event(name, payload)
        event = event._replace(
            turn=short_id(text(payload, "prompt_id")),
            batch_ends="hook_arguments" in payload,
            is_scripted=os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli",
        )
        if event.agent:
            event = event._replace(role=_ROLES.get(text(payload, "agent_type"), "worker"))
        task = teammates_task(text(payload, "prompt"))
        if task and not event.prompt:
            return event._replace(prompt=task, from_an_agent=True, prompt_is_kept=False)
        if name == "PostToolUse" and text(payload, "tool_name") == _ASKING_TOOL:
            answers = _answers(payload.get("tool_response"))
            return event._replace(moment="prompt", prompt=answers, prompt_is_kept=False)
        if text(payload, "reason") == "clear":
            return event._replace(cause="clear")
        return event

    def read_tool_call(self, name: str, payload: Payload) -> ToolCall:
        tool, given = text(payload, "tool_name"), payload.get("tool_input")
        if name == "PreToolUse" and re.fullmatch(_OWN_TOOLS, tool) and isinstance(given, dict):
            return ToolCall("memory", name=tool.rpartition("__")[2], arguments=given)
        return super().read_tool_call(name, payload)

    def read_result(self, name: str, payload: Payload) -> tuple[str, int | None]:
        printed = [text(payload, "tool_response", stream) for stream in ("stdout", "stderr")]
        return text(payload, "error") or "\n".join(filter(None, printed)), _exit_code(name, payload)

    def has_failed(self, name: str, payload: Payload) -> bool:
        return name == "PostToolUseFailure"

    def turn_before(self, event: Event, turns: list[str]) -> str | None:
        give_up = time.monotonic() + _TRANSCRIPT_LAG
        with suppress(OSError, ValueError), open(event.transcript, "rb") as file:
            while time.monotonic() < give_up:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as rows:
                    place = rows.find(f'"promptId":"{event.turn}"'.encode())
                    if place >= 0:
                        return _nearest_ancestor(rows, place, turns)
                time.sleep(0.02)
        return None

    def transcripts(self, roots: Iterable[Path]) -> list[Transcript]:
        starts = tuple(slug(root)[:_MAX_SLUG] for root in roots)
        found = []
        for folder in self.user_folder().glob("projects/*"):
            if folder.name.startswith(starts):
                found += [Transcript(self.name, file) for file in folder.glob("*.jsonl")]
        return found


def _nearest_ancestor(rows: mmap.mmap, place: int, turns: list[str]) -> str:
    """Each row of a transcript names its parent. The chain skips what a rewind has undone."""
    while place >= 0:
        start = rows.rfind(b"\n", 0, place) + 1
        row = json.loads(rows[start : rows.find(b"\n", place)])
        if text(row, "promptId") in turns:
            return text(row, "promptId")
        parent = first_text(row, "parentUuid", "logicalParentUuid")
        place = rows.rfind(f'"uuid":"{parent}"'.encode(), 0, start) if parent else -1
    return ""


def _exit_code(name: str, payload: Payload) -> int | None:
    """None unless the command ran to its own end."""
    response = payload.get("tool_response")
    unfinished = (
        field(payload, "tool_input", "run_in_background"),
        field(response, "backgroundTaskId"),
        field(response, "interrupted"),
        field(response, "returnCodeInterpretation"),
        field(payload, "is_interrupt"),
    )
    if any(unfinished):
        return None
    if name == "PostToolUse":
        # Only Claude Code keeps this event for successes, and only it sends this shape.
        return 0 if isinstance(field(response, "stdout"), str) else None
    found = re.match(r"(?:Error: )?Exit code ([1-9]\d{0,2})\b", text(payload, "error"))
    return int(found[1]) if found else None


def shared_settings_folder(project: Project) -> Path | None:
    """Whose personal settings Claude Code loads from anywhere in this working tree.

    Linked worktrees get those of the folder that holds `.git`. A bare clone's worktrees and
    folders without git have no such place: only the launch folder's settings load there.
    """
    if project.common_dir is None:
        return None
    if project.git_dir == project.common_dir:
        return project.root
    if project.common_dir.name != ".git":
        return None
    return project.common_dir.parent


def settings_folders(project: Project) -> list[Path]:
    """The folders that need personal settings for every worktree to have them."""
    shared = shared_settings_folder(project)
    if shared:
        return [shared]
    others = [folder for folder in linked_worktrees(project) if (folder / ".git").is_file()]
    return list(dict.fromkeys([project.root, *others]))


CLIENT = ClaudeCode()
