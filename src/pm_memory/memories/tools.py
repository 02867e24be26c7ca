"""The core tools that write."""

from pm_memory import memory_types
from pm_memory.errors import required
from pm_memory.git import refs
from pm_memory.memories import render, update
from pm_memory.memories.adding import add
from pm_memory.memories.draft import new_draft
from pm_memory.memories.save import Saved
from pm_memory.memory_types import TASK_SUMMARY, TODO, MemoryType
from pm_memory.model import SEVERITIES, VISIBILITIES, parse_type
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool

_TITLE = Param("title", about="Can be obeyed alone", required=True)
_SUMMARY = Param("summary", required=True)
_FILES = Param("appliesToFiles", "strings", "Globs whose change makes it apply")
_WHEN = Param("when", about="Task keywords")
_EVERY_SAVE = (
    Param("supersedes", "strings"),
    Param("visibility", choices=VISIBILITIES),
    Param("sessionId"),
)
_RARE = ("topic", "sessionId", "commandsRun", "outcome")  # see `Param.is_rare`
_FIELD_OF = {"appliesToFiles": "files", "filesChanged": "files", "purpose": "summary"}
_MOST_TODOS = 50
_NOT_CONTENT = ("supersedes", "visibility", "sessionId", "newTodos")


def reply(saved: Saved, supersede_option: str = "supersedes: [id]") -> Reply:
    """What happened, and what the memory resembles."""
    record = saved.record
    states = {
        record.status: record.status != "current",
        "pinned": record.pinned,
        "failing, not verified": record.content.get("exitCode"),
        f"was {saved.was}, now current": saved.was,
    }
    outcome = f"{saved.outcome} {record.type} {record.id}"
    if any(states.values()):
        outcome += f" ({', '.join(state for state, holds in states.items() if holds)})"
    text = "; ".join([outcome, *saved.remarks()]) + "."
    if saved.similar:
        names = ", ".join(f'{each.id} "{render.inline(each.title, 60)}"' for each in saved.similar)
        advice = f"If this replaces one, save it again with `{supersede_option}`."
        text += f"\nSimilar: {names}. {advice}"
    return Reply(saved.as_json(), text)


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
    saved = add(ws, draft, *todos)
    answer, branch = reply(saved), saved.record.source.get("branch")
    if type != TASK_SUMMARY.name or todos or branch in refs.trunk_names(ws.project):
        return answer
    earlier = memories.of_type(ws.store, TODO.name, _MOST_TODOS)
    own = [todo for todo in earlier if todo.origin.get("branch") == branch]
    if not own:
        return answer
    named = "; ".join(f'{todo.id} "{render.name(todo)}"' for todo in own[:3])
    return answer._replace(text=f"{answer.text}\nResolve any of its todos that is done: {named}")


def update_memory(ws: Workspace, args: Arguments) -> Reply:
    changes = {field: args.get(field) for field in ("title", "summary", "files", "when")}
    return reply(update.update(ws, args["id"], args["action"], changes))


def _save_tool(name: str, type: MemoryType | None, when: str, details: str, *params: Param) -> Tool:
    """A tool that saves one type of memory or, with no `type`, the note that its caller names."""

    def run(ws: Workspace, args: Arguments) -> Reply:
        for param in params:
            if param.required and param.name in ("title", "task") and not args[param.name].strip():
                raise required(param.name)
        return _save(
            ws, type.name if type else parse_type(args["type"], memory_types.NOTE_TYPES), args
        )

    rare: tuple[str, ...] = (*_RARE, "task")
    if type and type.nature == "event":  # which nobody replaces or looks for by other words
        rare = (*_RARE, "when", "supersedes", "visibility")
    offered = tuple(param._replace(is_rare=param.name in rare) for param in (*params, *_EVERY_SAVE))
    return Tool(name, when, details, offered, run)


TOOLS = (
    _save_tool(
        "save_decision",
        memory_types.DECISION,
        "Call when a choice is made.",
        "`supersedes` takes the ids it reverses.",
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
        memory_types.PREFERENCE,
        "Call when the user says how they like things done.",
        "",
        _TITLE,
        _SUMMARY,
        Param("topic"),
        _WHEN,
    ),
    _save_tool(
        "save_constraint",
        memory_types.CONSTRAINT,
        "Call when you learn a rule.",
        "`high` is for real harm.",
        _TITLE,
        _SUMMARY,
        Param("severity", choices=SEVERITIES),
        Param("appliesTo", "strings", "Globs whose change makes it apply"),
        Param("check", "object", "Lists: forbidText, forbidCommands, alsoChange"),
        _WHEN,
    ),
    _save_tool(
        "save_verified_command",
        memory_types.COMMAND,
        "Call when an unobvious command passes.",
        "",
        Param("command", required=True),
        Param("purpose"),
        Param("exitCode", "integer"),
        Param("when"),
    ),
    _save_tool(
        "save_task_summary",
        TASK_SUMMARY,
        "Call after substantial work.",
        "",
        Param("task", required=True),
        _SUMMARY,
        Param("filesChanged", "strings"),
        Param("commandsRun", "strings"),
        Param("outcome"),
        Param("newTodos", "strings"),
        Param("when"),
    ),
    _save_tool(
        "save_note",
        None,
        "Call for what the code does not show.",
        "",
        Param("type", required=True, choices=memory_types.NOTE_TYPES),
        _SUMMARY,
        Param("title"),
        _FILES,
        _WHEN,
    ),
    Tool(
        "update_memory",
        "Call when a memory is wrong, stale or done.",
        "",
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
