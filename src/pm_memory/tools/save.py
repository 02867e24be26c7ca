"""The core tools that write."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress

from pm_memory.base import paths
from pm_memory.base.memory import NOTE_TYPES, SEVERITIES, VISIBILITIES, Json, parse_type
from pm_memory.core.memories import render, update
from pm_memory.core.memories.draft import Draft
from pm_memory.core.memories.save import Saved, save
from pm_memory.core.memories.similar import LookAlikes
from pm_memory.errors import required
from pm_memory.store.workspace import Workspace
from pm_memory.tools.spec import Arguments, Param, Reply, Tool

_TITLE, _SUMMARY = Param("title", required=True), Param("summary", required=True)
_FILES = Param("appliesToFiles", "strings", "Paths or globs")
_EVERY_SAVE = (
    Param("supersedes", "strings", "Ids that this replaces"),
    Param("visibility", choices=VISIBILITIES),
    Param("sessionId"),
)
_FIELD_OF = {"appliesToFiles": "files", "filesChanged": "files", "purpose": "summary"}
_NOT_CONTENT = ("supersedes", "visibility", "sessionId", "newTodos")


def store(ws: Workspace, draft: Draft, *extras: Draft) -> Reply:
    """Save, then say what happened and what the memory resembles."""
    look_alikes = LookAlikes(ws, draft.content)
    saved = save(ws, draft, *extras)
    if saved.outcome != "unchanged":
        with suppress(sqlite3.Error, OSError):  # it is saved: a hint is no reason to say otherwise
            saved = saved._replace(similar=look_alikes.of(saved.record))
    return reply(saved)


def reply(saved: Saved) -> Reply:
    record = saved.record
    states = [record.status] * (record.status != "current") + ["pinned"] * record.pinned
    states += ["failing, not verified"] * bool(record.content.get("exitCode"))
    states += [f"was {saved.was}, now current"] * bool(saved.was)
    notes = [
        f"{saved.outcome} {record.type} {record.id}" + f" ({', '.join(states)})" * bool(states)
    ]
    if saved.superseded:
        notes.append(f"superseded {', '.join(saved.superseded)}")
    if saved.extras:
        ids = ", ".join(todo.id for todo in saved.extras)
        notes.append(f"{saved.extras[0].visibility} todos {ids}")
    if saved.redactions:
        notes.append(f"redacted: {', '.join(saved.redactions)}")
    if saved.outcome != "unchanged" and record.type != "task_summary":
        absent = [a["path"] for a in record.anchors.get("files", ()) if a.keys() == {"path"}]
        notes += [f"no such file yet: {render.inline(', '.join(absent), 200)}"] * bool(absent)
    text = "; ".join([*notes, *saved.notes]) + "."
    if saved.similar:
        names = ", ".join(
            f'{other.id} "{render.inline(other.title, 60)}"' for other in saved.similar
        )
        option = "--supersedes ID" if record.source.get("kind") == "cli" else "supersedes: [id]"
        text += f"\nSimilar: {names}. If this replaces one, save it again with `{option}`."
    return Reply(saved.as_json(), text)


def claimed_command(ws: Workspace, exit_code: int) -> Json:
    folder = paths.within(ws.project, str(ws.cwd))
    return {"exitCode": exit_code, "evidence": "claimed", "folder": folder}


def _saver(type: str | None) -> Callable[[Workspace, Arguments], Reply]:
    def run(ws: Workspace, args: Arguments) -> Reply:
        content = {_FIELD_OF.get(k, k): v for k, v in args.items() if k not in _NOT_CONTENT}
        content["type"] = type or parse_type(args["type"], NOTE_TYPES)
        source = {"claimedSession": args.get("sessionId"), "task": args.get("task")}
        needed = "task" if type == "task_summary" else "title"
        if type not in (None, "verified_command") and not args[needed].strip():
            raise required(needed)
        if type == "decision":
            content.pop("task", None)
        if type == "verified_command":
            content |= claimed_command(ws, args.get("exitCode", 0))
        draft = Draft(content, args.get("visibility"), tuple(args.get("supersedes", ())), source)
        todos = [
            {"type": "todo", "summary": todo} for todo in args.get("newTodos", ()) if todo.strip()
        ]
        # A todo may reach the team while its summary stays private, so it does not quote the task.
        origin = {**source, "task": None}
        return store(ws, draft, *(Draft(todo, draft.visibility, source=origin) for todo in todos))

    return run


def update_memory(ws: Workspace, args: Arguments) -> Reply:
    changes = {field: args.get(field) for field in ("title", "summary", "files")}
    return reply(update.update(ws, args["id"], args["action"], changes))


def _save_tool(name: str, type: str | None, when: str, details: str, *params: Param) -> Tool:
    return Tool(name, when, details, (*params, *_EVERY_SAVE), _saver(type))


TOOLS = (
    _save_tool(
        "save_decision",
        "decision",
        "Call when a choice between real alternatives is settled.",
        "Say what and why. If it reverses an earlier decision, pass `supersedes`.",
        _TITLE,
        _SUMMARY,
        Param("reasoning"),
        Param("topic"),
        _FILES,
        Param("task"),
    ),
    _save_tool(
        "save_preference",
        "preference",
        "Call when the user says how they like things done, or corrects your style.",
        "Visibility `private` keeps it from the team; `global` applies it to all their projects.",
        _TITLE,
        _SUMMARY,
        Param("topic"),
    ),
    _save_tool(
        "save_constraint",
        "constraint",
        "Call when you learn a rule that must not be broken.",
        "High severity is shown in every conversation, so keep it for real harm.",
        _TITLE,
        _SUMMARY,
        Param("severity", choices=SEVERITIES),
        Param("appliesTo", "strings", "Paths, globs or plain words"),
    ),
    _save_tool(
        "save_verified_command",
        "verified_command",
        "Call after you run a command that others will need and could not guess.",
        "",
        Param("command", required=True),
        Param("purpose"),
        Param("exitCode", "integer", "Non-zero marks it failing"),
    ),
    _save_tool(
        "save_task_summary",
        "task_summary",
        "Call when you finish or pause substantial work.",
        "Say what changed and what is left. Private by default.",
        Param("task", required=True),
        _SUMMARY,
        Param("filesChanged", "strings"),
        Param("commandsRun", "strings"),
        Param("outcome"),
        Param("newTodos", "strings", "Each becomes a todo"),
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
    ),
    Tool(
        "update_memory",
        "Call when a memory is wrong, stale or done.",
        "`edit` takes title, summary or files; `confirm` says a stale one still holds; "
        "`resolve` closes a question, todo or bug.",
        (
            Param("id", required=True),
            Param("action", required=True, choices=update.ACTIONS),
            Param("title"),
            Param("summary"),
            Param("files", "strings"),
        ),
        update_memory,
    ),
)
