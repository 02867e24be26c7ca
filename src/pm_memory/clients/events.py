"""The Claude Code events that pm listens to."""

from typing import Any

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")

# Each event with its matcher.
REGISTRATIONS: dict[str, str | None] = {
    "SessionStart": None,
    "SubagentStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "|".join(EDIT_TOOLS),
    "PostToolUse": "|".join(("Read", *EDIT_TOOLS, "Bash")),
    "PostToolUseFailure": "Bash",
    "PreCompact": None,
    "Stop": None,
}
# Named, not imported: each event loads only its own module.
HANDLERS = {
    "SessionStart": ("start", "session_start"),
    "SubagentStart": ("start", "subagent_start"),
    "UserPromptSubmit": ("prompt", "prompt_submitted"),
    "PreToolUse": ("tool_use", "before"),
    "PostToolUse": ("tool_use", "after"),
    "PostToolUseFailure": ("tool_use", "after"),
    "PreCompact": ("summary", "before_compaction"),
    "Stop": ("summary", "stop"),
}

Answer = dict[str, Any] | None


class Event:
    """A payload, read without trusting its shape."""

    def __init__(self, name: str, payload: dict[str, Any]) -> None:
        self.name, self.payload = name, payload
        self.session = self.text("session_id")[:100]
        self.agent = self.text("agent_id")[:100]  # set inside a subagent, which has its own context

    def get(self, *path: str) -> Any:
        value: Any = self.payload
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, *path: str) -> str:
        value = self.get(*path)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""

    def answer(self, **fields: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": self.name, **fields}}
