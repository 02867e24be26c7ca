"""Reading what clients send, without trusting its shape, and finding a person's own words in it."""

import json
import re
from typing import Any

from pm_memory.clients.events import Replacement, ToolCall

Payload = dict[str, Any]

# How the clients' file tools spell their arguments.
_PATH = ("file_path", "filePath", "notebook_path", "path")
_OLD = ("old_string", "oldString", "old_str")
_NEW = ("new_string", "newString", "new_str", "new_source", "newCode")
_WHOLE = ("content", "contents", "file_text", "code")
_PATCH = ("patchText", "input", "command")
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
    return row if isinstance(row, dict) else None


def first_text(value: Any, *keys: str) -> str:
    return next(filter(None, (text(value, key) for key in keys)), "")


def items(value: Any, *path: str) -> list[Any]:
    found = field(value, *path)
    return found if isinstance(found, list) else []


def exit_code(value: Any, *path: str) -> int | None:
    found = field(value, *path)
    return found if type(found) is int else None  # `False` is an int too


def content_text(content: Any) -> str:
    """The text of a message whose content is a string or a list of parts."""
    if not isinstance(content, list):
        return text(content)
    spoken_parts = (part for part in content if not field(part, "thought"))
    return "\n\n".join(filter(None, (text(part, "text") for part in spoken_parts)))


def file_read(arguments: Any) -> ToolCall:
    path = first_text(arguments, *_PATH)
    return ToolCall("read", (path,)) if _is_path(path) else ToolCall("other")


def file_edit(arguments: Any) -> ToolCall:
    """One change, a list of them, or a patch."""
    parts = _in_patch(text(arguments) or first_text(arguments, *_PATCH))
    for edit in items(arguments, "edits") or items(arguments, "replacements") or [arguments]:
        path, old = (
            first_text(edit, *_PATH) or first_text(arguments, *_PATH),
            first_text(edit, *_OLD),
        )
        parts.append(
            Replacement(path, old, first_text(edit, *_NEW, *_WHOLE), is_whole_file=not old)
        )
    parts = [part for part in parts if _is_path(part.path)]
    named = [*(part.path for part in parts), *map(text, items(arguments, "files"))]
    paths = tuple(dict.fromkeys(filter(_is_path, named)))
    return ToolCall("edit", paths, tuple(parts)) if paths else ToolCall("other")


def _in_patch(patch: str) -> list[Replacement]:
    """The `*** Begin Patch` format, which OpenAI's models use in every client."""
    files: list[tuple[str, list[str], list[str]]] = []
    for line in patch.split("\n"):
        header = re.match(_PATCH_FILE, line.strip())
        if header:
            files.append((header[1].strip(), [], []))
        elif files and line.startswith(("-", "+")):
            _, removed, added = files[-1]
            (added if line[0] == "+" else removed).append(line[1:].rstrip("\r"))
    return [Replacement(path, "\n".join(old), "\n".join(new)) for path, old, new in files]


def _is_path(given: str) -> bool:
    return bool(given) and "\0" not in given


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
