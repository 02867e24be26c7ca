"""Gemini CLI."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pm_memory.base.project import Project, read_git_file
from pm_memory.clients.base import (
    HOOK_TIMEOUT,
    Client,
    Hook,
    Scope,
    Transcript,
    TranscriptReader,
    folder_from,
    read_settings,
)
from pm_memory.clients.events import Answer, Event, Message, Speaker
from pm_memory.clients.payloads import (
    Payload,
    content_text,
    field,
    first_text,
    items,
    own_words,
    text,
)

_SETTINGS = ".gemini/settings.json"
_SPEAKERS: dict[str, Speaker] = {"user": "person", "gemini": "assistant"}


class _Reader(TranscriptReader):
    def may_hold_words(self, line: bytes) -> bool:
        return b'"functionResponse"' not in line or b'"$set"' in line

    def messages(self, row: Payload) -> Iterator[Message]:
        if "sessionId" in row:
            self.header = row
        if field(self.header, "kind") == "subagent":
            return
        # A row is one message. Older versions wrote one document that lists them all.
        for entry in items(row, "messages") or items(row, "$set", "messages") or [row]:
            speaker = _SPEAKERS.get(text(entry, "type"))
            if speaker:
                words = own_words(content_text(entry.get("content")))
                session, at = text(self.header, "sessionId"), text(entry, "timestamp")
                yield Message(text(entry, "id"), session, speaker, at, "", words)


class Gemini(Client):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    own_files = ("GEMINI.md",)
    project_file = _SETTINGS
    loads_files = r"gemini\.md"
    syntax = "jsonc"
    hooks_file = _SETTINGS
    user_file = user_hooks_file = "settings.json"
    launch_variable = "GEMINI_PROJECT_DIR"
    can_ask = False  # run with `-p`, it waits for ever for an answer to `ask`
    starts_late = True
    transcript_reader = _Reader
    read_tools = ("read_file",)
    edit_tools = ("replace", "write_file")
    shell_tools = ("run_shell_command",)
    folder_argument = "dir_path"
    # Not PreCompress, which comes before every request, whether or not anything is compacted.
    hooks = {
        # With `-p` an answer here is put before the first prompt, and `--resume` then drops both.
        "SessionStart": Hook("start", takes_context=False),
        "BeforeAgent": Hook("prompt"),
        "BeforeTool": Hook("before_tool", (*edit_tools, *shell_tools), takes_context=False),
        "AfterTool": Hook("after_tool", ("read_file", *edit_tools, *shell_tools)),
        "AfterAgent": Hook("stop", takes_context=False),
    }

    def user_folder(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"

    def project_hooks(self, project: Project, launch_folder: Path) -> list[Path]:
        return [launch_folder / _SETTINGS]  # it does not look in the folders above

    def hook_entry(self, line: str) -> dict[str, Any]:
        return super().hook_entry(line) | {"timeout": HOOK_TIMEOUT * 1000}

    def instructions(self, root: Path) -> Path:
        """GEMINI.md, unless the project's settings make it read other files."""
        settings = read_settings(self.project_config(root), root, self.syntax)
        names = items(settings, "context", "fileName") or [text(settings, "context", "fileName")]
        shared = super().instructions(root)
        if "AGENTS.md" in names and shared.name in names:
            return shared
        return root / "GEMINI.md"

    def steps_left(self, project: Project, scope: Scope) -> list[str]:
        if scope == "user" or self._trusts(project.root):
            return []
        return [f"Start Gemini CLI here and trust the folder, or it ignores {_SETTINGS}."]

    def _trusts(self, root: Path) -> bool:
        settings = read_settings(self.user_config(), None, self.syntax)
        if field(settings, "security", "folderTrust", "enabled") is False:
            return True
        rules = read_settings(self.user_folder() / "trustedFolders.json", None, self.syntax)
        for folder in sorted(rules, key=len, reverse=True):  # the nearest rule decides
            covered = Path(folder).parent if rules[folder] == "TRUST_PARENT" else Path(folder)
            if root.is_relative_to(covered):
                return bool(rules[folder] != "DO_NOT_TRUST")
        return False

    def read_event(self, name: str, payload: Payload) -> Event:
        event = super().read_event(name, payload)
        return event._replace(last_message=text(payload, "prompt_response"))

    def read_result(self, name: str, payload: Payload) -> tuple[str, int | None]:
        output = first_text(payload.get("tool_response"), "returnDisplay", "llmContent")
        return output, _exit_code(payload)

    def has_failed(self, name: str, payload: Payload) -> bool:
        return bool(field(payload, "tool_response", "error"))

    def write_answer(self, event: Event, answer: Answer) -> dict[str, Any]:
        if answer.decision:
            return {"decision": "deny", "reason": answer.reason}
        return super().write_answer(event, answer)

    def transcripts(self, roots: Iterable[Path]) -> list[Transcript]:
        import hashlib

        # Older versions named a project's folder by the hash of its path.
        hashed = {hashlib.sha256(os.fsencode(root)).hexdigest(): str(root) for root in roots}
        found = []
        for folder in self.user_folder().glob("tmp/*"):
            launched_in = read_git_file(folder / ".project_root") or hashed.get(folder.name, "")
            if any(Path(launched_in).is_relative_to(root) for root in roots):
                files = [*folder.glob("chats/*.jsonl"), *folder.glob("chats/*.json")]
                found += [Transcript(self.name, file, launched_in) for file in files]
        return found


def _exit_code(payload: Payload) -> int | None:
    """A finished command's result ends with its process group, after any code other than 0."""
    result = text(payload, "tool_response", "llmContent")
    lines = result.removesuffix("</untrusted_context>").rstrip().split("\n")
    if len(lines) < 2 or not lines[-1].startswith("Process Group PGID: "):
        return None
    failure = re.fullmatch(r"Exit Code: (\d{1,3})", lines[-2])
    if failure:
        return int(failure[1])
    is_in_doubt = lines[-2].startswith(("Error: ", "Signal: ", "Background PIDs: "))
    if is_in_doubt or field(payload, "tool_response", "error"):
        return None
    return 0


CLIENT = Gemini()
