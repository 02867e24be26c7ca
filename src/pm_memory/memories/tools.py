"""The core tools that write."""

from pm_memory.errors import required
from pm_memory.memories import render, update
from pm_memory.memories.adding import add, new_draft
from pm_memory.memories.save import Saved
from pm_memory.memory_types import (
    COMMAND,
    CONSTRAINT,
    DECISION,
    NOTE_TYPES,
    PREFERENCE,
    TASK_SUMMARY,
    TODO,
    MemoryType,
)
from pm_memory.model import SEVERITIES, VISIBILITIES, parse_type
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool

_TITLE, _SUMMARY = Param("title", required=True), Param("summary", required=True)
_FILES = Param("appliesToFiles", "strings", "Paths or globs")
_WHEN = Param("when", about="Tasks, symptoms or edits it applies to; ~25 words")
_EVERY_SAVE = (
    Param("supersedes", "strings"),
    Param("visibility", choices=VISIBILITIES),
    Param("sessionId"),
)
_FIELD_OF = {"appliesToFiles": "files", "filesChanged": "files", "purpose": "summary"}
_NOT_CONTENT = ("supersedes", "visibility", "sessionId", "newTodos")


def reply(saved: Saved, supersede_option: str = "supersedes: [id]") -> Reply:
    """What happened, and what the memory resembles."""
    text = "; ".join([_outcome(saved), *saved.remarks()]) + "."
    if saved.similar:
        names = ", ".join(
            f'{other.id} "{render.inline(other.title, 60)}"' for other in saved.similar
        )
        advice = f"If this replaces one, save it again with `{supersede_option}`."
        text += f"\nSimilar: {names}. {advice}"
    return Reply(saved.as_json(), text)


def _outcome(saved: Saved) -> str:
    record = saved.record
    states: list[str] = []
    if record.status != "current":
        states.append(record.status)
    if record.pinned:
        states.append("pinned")
    if record.content.get("exitCode"):
        states.append("failing, not verified")
    if saved.was:
        states.append(f"was {saved.was}, now current")
    outcome = f"{saved.outcome} {record.type} {record.id}"
    return f"{outcome} ({', '.join(states)})" if states else outcome


def _save(ws: Workspace, type: str, args: Arguments) -> Reply:
    fields = {_FIELD_OF.get(k, k): v for k, v in args.items() if k not in _NOT_CONTENT}
    if type != TASK_SUMMARY.name:
        fields.pop("task", None)  # elsewhere it says where a memory came from
    source = {"claimedSession": args.get("sessionId"), "task": args.get("task")}
    visibility, supersedes = args.get("visibility"), args.get("supersedes", ())
    draft = new_draft(ws, type, fields, visibility=visibility, supersedes=supersedes, source=source)
    # A todo may reach the team while its summary stays private, so it does not quote the task.
    origin = {**source, "task": None}
    todos = [
        new_draft(ws, TODO.name, {"summary": todo}, visibility=visibility, source=origin)
        for todo in args.get("newTodos", ())
        if todo.strip()
    ]
    return reply(add(ws, draft, *todos))


def update_memory(ws: Workspace, args: Arguments) -> Reply:
    changes = {field: args.get(field) for field in ("title", "summary", "files", "when")}
    return reply(update.update(ws, args["id"], args["action"], changes))


def _save_tool(name: str, type: MemoryType | None, when: str, details: str, *params: Param) -> Tool:
    """A tool that saves one type of memory or, with no `type`, the note that its caller names."""

    def run(ws: Workspace, args: Arguments) -> Reply:
        for param in params:
            if param.required and param.name in ("title", "task") and not args[param.name].strip():
                raise required(param.name)
        return _save(ws, type.name if type else parse_type(args["type"], NOTE_TYPES), args)

    return Tool(name, when, details, (*params, *_EVERY_SAVE), run)


TOOLS = (
    _save_tool(
        "save_decision",
        DECISION,
        "Call when a choice between real alternatives is made.",
        "Say what, why and `when`. `supersedes` takes the ids that it reverses.",
        _TITLE,
        _SUMMARY,
        Param("reasoning"),
        Param("topic"),
        _FILES,
        _WHEN,
        Param("task"),
    ),
    _save_tool(
        "save_preference",
        PREFERENCE,
        "Call when the user says how they like things done, or corrects your style.",
        "`private` keeps it from the team; `global` is for all their projects.",
        _TITLE,
        _SUMMARY,
        Param("topic"),
        _WHEN,
    ),
    _save_tool(
        "save_constraint",
        CONSTRAINT,
        "Call when you learn a rule that must not be broken.",
        "High severity is shown in every conversation, so keep it for real harm.",
        _TITLE,
        _SUMMARY,
        Param("severity", choices=SEVERITIES),
        Param("appliesTo", "strings", "Paths, globs or plain words"),
        Param("check", "object", "Lists: forbidText, forbidCommands, alsoChange"),
        _WHEN,
    ),
    _save_tool(
        "save_verified_command",
        COMMAND,
        "Call after you run a command that others will need and could not guess.",
        "",
        Param("command", required=True),
        Param("purpose"),
        Param("exitCode", "integer", "Non-zero marks it failing"),
        Param("when"),
    ),
    _save_tool(
        "save_task_summary",
        TASK_SUMMARY,
        "Call when you finish or pause substantial work.",
        "Say what changed and what is left.",
        Param("task", required=True),
        _SUMMARY,
        Param("filesChanged", "strings"),
        Param("commandsRun", "strings"),
        Param("outcome"),
        Param("newTodos", "strings", "Each becomes a todo"),
        Param("when"),
    ),
    _save_tool(
        "save_note",
        None,
        "Call for a fact, bug, failed attempt, todo or open question that the code does not show.",
        "",
        Param("type", required=True, choices=NOTE_TYPES),
        _SUMMARY,
        Param("title"),
        _FILES,
        _WHEN,
    ),
    Tool(
        "update_memory",
        "Call when a memory is wrong, stale or done.",
        "`confirm` says it still holds; `resolve` closes a question, todo or bug.",
        (
            Param("id", required=True),
            Param("action", required=True, choices=update.ACTIONS),
            Param("title"),
            Param("summary"),
            Param("files", "strings"),
            Param("when"),
        ),
        update_memory,
    ),
)
