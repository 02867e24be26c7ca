"""Reading what clients send, without trusting its shape, and finding a person's own words in it."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any

from pm_memory.clients.events import Replacement, ToolCall

Payload = dict[str, Any]

_PATCH_FILE = r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"

# The patterns are compiled on first use: most prompts need none of them.
_ADDED_TAGS = (
    r"project-memory",
    # Claude Code
    r"system-reminder|(?:local-)?command-[\w-]+|bash-(?:input|stdout|stderr)|[\w-]+-hook",
    r"task-notification|ide_\w+|persisted-output|cross-session-message|teammate-message",
    r"fork-boilerplate",
    # Codex
    r"environment_context|user_instructions|user_shell_command|turn_aborted|subagent_notification",
    # Gemini CLI
    r"hook_context|session_context|state_snapshot",
    # Copilot
    r"system_reminder|system_notification|current_datetime",
    # Hermes
    r"memory-context",
)
_ADDED = rf"(?s)<({'|'.join(_ADDED_TAGS)})(?:\s[^<>]*)?>.*?(?:</\1>|\Z)"
_IMAGE = r"\[Image(?: #\d+|: [^\]\n]*)\]|</?image(?: name=[^<>\n]*)?>"
_SLASH_COMMAND = r"<command-name>([^<]+)</command-name>\s*<command-args>([^<]+)</command-args>"
_TEAMMATE_MESSAGE = r"(?s)<teammate-message(?:\s[^<>]*)?>(.*?)</teammate-message>"
# Gemini CLI appends each file that a prompt mentions with `@`.
_MENTIONED_FILES = "--- Content from referenced files ---"
_NOTICES = (
    "[Request interrupted",
    "[SYSTEM NOTIFICATION",
    "Caveat: The messages below",
    "No response requested.",
    "Another Claude session sent a message",
    "# AGENTS.md instructions",
)


def field(value: Any, *path: str) -> Any:
    """The value under a chain of keys, or None."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def text(value: Any, *path: str) -> str:
    """The string under a chain of keys, or "". Half of a surrogate pair becomes `?`."""
    found = field(value, *path)
    if not isinstance(found, str):
        return ""
    return found.encode(errors="replace").decode()


def parse_row(line: bytes) -> Payload | None:
    """None unless the line is blank or a JSON object."""
    if not line.strip():
        return {}
    try:
        row = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(row, dict):
        return None
    return row


def first_text(value: Any, *keys: str) -> str:
    for key in keys:
        found = text(value, key)
        if found:
            return found
    return ""


def items(value: Any, *path: str) -> list[Any]:
    found = field(value, *path)
    if not isinstance(found, list):
        return []
    return found


def exit_code(value: Any, *path: str) -> int | None:
    found = field(value, *path)
    if type(found) is not int:  # `False` is an int too
        return None
    return found


def content_text(content: Any) -> str:
    """The text of a message whose content is a string or a list of parts."""
    if not isinstance(content, list):
        return text(content)
    spoken_parts = (part for part in content if not field(part, "thought"))
    return "\n\n".join(filter(None, (text(part, "text") for part in spoken_parts)))


def file_read(*paths: str) -> ToolCall:
    named = _distinct(paths)
    if not named:
        return ToolCall("other")
    return ToolCall("read", named)


def file_edit(paths: Sequence[str], old: Sequence[str], new: Sequence[str]) -> ToolCall:
    """One path serves for all the texts. A new text with no old one is the whole file."""
    each_path = chain(paths, repeat(paths[0])) if paths else ()
    parts = zip(each_path, old, new, strict=False)
    return _edit(paths, [Replacement(*part, is_whole_file=not part[1]) for part in parts])


def patch_edit(patch: str) -> ToolCall:
    """An edit in the `*** Begin Patch` format, which OpenAI's models use in every client."""
    files: list[tuple[str, list[str], list[str]]] = []
    for line in patch.split("\n"):
        header = re.match(_PATCH_FILE, line.strip())
        if header:
            files.append((header[1].strip(), [], []))
        elif files and line.startswith(("-", "+")):
            _, removed, added = files[-1]
            (added if line[0] == "+" else removed).append(line[1:].rstrip("\r"))
    parts = [Replacement(path, "\n".join(old), "\n".join(new)) for path, old, new in files]
    return _edit([part.path for part in parts], parts)


def _edit(paths: Sequence[str], parts: list[Replacement]) -> ToolCall:
    named = _distinct(paths)
    if not named:
        return ToolCall("other")
    return ToolCall("edit", named, tuple(part for part in parts if part.path in named))


def _distinct(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for path in paths if path and "\0" not in path))


def own_words(message: str) -> str:
    """A message without what was added to it. A slash command counts if it has arguments."""
    message = message.partition(_MENTIONED_FILES)[0]
    if "<" in message:
        message = re.sub(_ADDED, "", re.sub(_SLASH_COMMAND, r"\1 \2", message))
    if "[Image" in message or "<image" in message:
        message = re.sub(_IMAGE, "", message)
    message = message.strip()
    if message.startswith(_NOTICES):
        return ""
    return message


def teammates_task(message: str) -> str:
    """What another agent asks for in this message. One whose body is JSON is a status notice."""
    if "<teammate-message" not in message:
        return ""
    bodies = [body.strip() for body in re.findall(_TEAMMATE_MESSAGE, message)]
    return "\n".join(body for body in bodies if not body.startswith("{"))
