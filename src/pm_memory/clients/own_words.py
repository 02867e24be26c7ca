"""Telling what a person typed from what a client, a hook or another agent put in its place."""

import re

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
