"""Claude Code's hooks: its payloads as events, and answers in the shape that it reads."""

import re
from typing import Any

from pm_memory.clients.events import Answer, Event, Moment, StartCause, ToolCall

CLIENT = "claude-code"
_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHELL_TOOLS = ("Bash", "PowerShell")
_DELEGATING_TOOLS = ("Agent", "Task")
_CAUSES: dict[str, StartCause] = {"resume": "resume", "clear": "clear", "compact": "compact"}
_MAX_ID = 100

MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "SubagentStart": "subagent_start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "after_tool",
    "PreCompact": "before_compaction",
    "Stop": "stop",
}
# Each event with its matcher.
REGISTRATIONS: dict[str, str | None] = {
    **dict.fromkeys(MOMENTS),
    "PreToolUse": "|".join((*_EDIT_TOOLS, *_DELEGATING_TOOLS)),
    "PostToolUse": "|".join(("Read", *_EDIT_TOOLS, *_SHELL_TOOLS)),
    "PostToolUseFailure": "|".join(_SHELL_TOOLS),
}


def read_event(name: str, payload: dict[str, Any]) -> Event:
    return Event(
        moment=MOMENTS[name],
        client=CLIENT,
        name=name,
        session=_text(payload, "session_id")[:_MAX_ID],
        agent=_text(payload, "agent_id")[:_MAX_ID],
        cwd=_text(payload, "cwd"),
        cause=_CAUSES.get(_text(payload, "source"), "startup"),
        prompt=_spoken(_text(payload, "prompt")),
        tool=_tool_call(name, payload),
        transcript=_text(payload, "transcript_path"),
        last_message=_text(payload, "last_assistant_message"),
    )


def write_answer(event: Event, answer: Answer) -> dict[str, Any]:
    fields = {}
    if answer.decision:
        fields = {"permissionDecision": answer.decision, "permissionDecisionReason": answer.reason}
    elif answer.context:
        fields = {"additionalContext": answer.context}
    reply: dict[str, Any] = {}
    if fields:
        reply["hookSpecificOutput"] = {"hookEventName": event.name, **fields}
    if answer.notice:
        reply["systemMessage"] = answer.notice
    return reply


def _spoken(prompt: str) -> str:
    if "</" not in prompt and not prompt.lstrip().startswith("["):
        return prompt.strip()
    from pm_memory.clients.claude_transcripts import spoken

    return spoken(prompt)


def _tool_call(name: str, payload: dict[str, Any]) -> ToolCall:
    tool, given = _text(payload, "tool_name"), payload.get("tool_input")
    if tool in _SHELL_TOOLS:
        output = _text(payload, "error") or _text(payload, "tool_response", "stdout")
        command = _text(given, "command")
        return ToolCall(
            "shell", command=command, output=output, exit_code=_exit_code(name, payload)
        )
    if tool in _DELEGATING_TOOLS:
        return ToolCall("delegate", task=_text(given, "prompt"))
    path = _text(given, "file_path") or _text(given, "notebook_path")
    if not path or name == "PostToolUseFailure":
        return ToolCall("other")
    if tool not in _EDIT_TOOLS:
        return ToolCall("read", (path,))
    edits = _field(given, "edits")
    if not isinstance(edits, list):
        edits = [given]
    old = [_text(edit, "old_string") for edit in edits]
    new = [_text(edit, key) for edit in edits for key in ("new_string", "content", "new_source")]
    return ToolCall("edit", (path,), "\n".join(old), "\n".join(filter(None, new)))


def _exit_code(name: str, payload: dict[str, Any]) -> int | None:
    """None unless the command ran to its own end."""
    unfinished = (
        _field(payload, "tool_input", "run_in_background"),
        _field(payload, "tool_response", "backgroundTaskId"),
        _field(payload, "tool_response", "interrupted"),
        _field(payload, "tool_response", "returnCodeInterpretation"),
        _field(payload, "is_interrupt"),
    )
    if any(unfinished):
        return None
    if name == "PostToolUse":
        return 0
    found = re.match(r"(?:Error: )?Exit code ([1-9]\d{0,2})\b", _text(payload, "error"))
    return int(found[1]) if found else None


def _field(value: Any, *path: str) -> Any:
    """A part of a payload, read without trusting its shape."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _text(value: Any, *path: str) -> str:
    found = _field(value, *path)
    return found.encode(errors="replace").decode() if isinstance(found, str) else ""
