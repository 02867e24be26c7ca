"""What a new conversation is told about the last one, and about the inbox."""

import sqlite3
from contextlib import suppress

from pm_memory import git
from pm_memory.base.times import local_date
from pm_memory.capture import prompts, summary, work_log
from pm_memory.clients.events import Event
from pm_memory.errors import PmError
from pm_memory.memories import listings, render
from pm_memory.memory_types import TODO
from pm_memory.model import Record, counted
from pm_memory.store import inbox as stored_inbox
from pm_memory.store import memories
from pm_memory.store.log import timestamp
from pm_memory.store.workspace import Workspace

_NAMED = 4  # files or commands in one line
_MOST_TODOS = 200
_LIST_CHARS = 110
_TITLE_CHARS = 60


def catch_up(ws: Workspace, event: Event) -> None:
    """Take in what earlier conversations did after their last hook."""
    if event.cause in ("startup", "clear") and not event.team_only:
        with suppress(PmError, sqlite3.Error, OSError):
            summary.end_unfinished_turns(ws)
    if event.cause == "resume":
        with suppress(sqlite3.Error, OSError):
            work_log.forget(ws, event.session, "followed by")
    # A client may write a conversation's last words after its stop hook has run.
    is_wanted = ws.settings.get("transcripts.auto") and event.cause == "startup"
    if is_wanted and (ws.project.store_dir / "transcripts.db").exists():
        from pm_memory.base import processes

        processes.start_pm(ws.project, "transcripts", "import", "--background")


def opening_lines(ws: Workspace, event: Event, room: int) -> list[str]:
    """The lines that the start pack keeps `room` tokens for. Stored text in them must be quoted."""
    if event.team_only or event.cause == "resume":
        return []
    work_log.drop_old(ws)
    lines = []
    with suppress(sqlite3.Error, OSError):
        if ws.settings.get("hooks.session_start"):
            lines += _last_conversation(ws, event, room)
            lines += _failing_commands(ws)
            lines += _todos_of_merged_work(ws)
            lines += _inbox_line(ws, event)
    return lines


def lines_on_request(ws: Workspace, event: Event) -> list[str]:
    """For "continue where we left off", unless the start pack has said it already."""
    if event.team_only or not ws.settings.get("hooks.prompt"):
        return []
    with suppress(sqlite3.Error, OSError):
        done = work_log.tallies(ws, event.session)
        if "resumed" not in done and "summarised as" not in done:
            lines = _last_conversation(ws, event)
            return [render.framed(lines)] if lines else []
    return []


def _last_conversation(ws: Workspace, event: Event, room: int | None = None) -> list[str]:
    cleared = work_log.take_cleared(ws, event.session) if event.cause == "clear" else None
    record = listings.last_summary(ws, event.session, for_a_script=event.is_scripted)
    if cleared:  # another terminal's conversation may be newer
        ids = [work_log.subjects(ws, cleared, what, 1) for what in ("summarised as", "resumed")]
        record = next((memories.get(ws.store, id) for found in ids for id in found), None)
    if not record or record.status != "current":
        return []
    uncommitted = _uncommitted(ws, record)
    if not set(uncommitted) & set(record.files) and listings.is_merged(ws):
        return []
    is_own = record.source.get("session") == event.session
    name = "This conversation so far" if is_own else "Last conversation here"
    lines = [f"{name} ({local_date(record.updated_at)}, {record.id}):"]
    lines += [f"- {render.quoted(line)}" for line in _account(ws, record)]
    if uncommitted:
        lines.append(f"- Uncommitted: {_listed(uncommitted)}")
    if room is not None and sum(map(render.cost, lines)) > room:
        # The rest comes if the person asks to go on with it.
        return [f"{lines[0]} {render.inline(record.title, _TITLE_CHARS)}"]
    work_log.note(ws, event.session, "resumed", record.id)
    return lines


def _account(ws: Workspace, record: Record) -> list[str]:
    if record.is_automatic and record.summary.startswith("Asked: ") and "worktree" in record.source:
        return [summary.shortened(line, 300) for line in record.summary.splitlines()[:3]]
    # The agent wrote this one, perhaps before the conversation's last requests.
    session = work_log.session_summarised_as(ws, record.id)
    later = prompts.requests_of(ws, session)[1:] if session else []
    done = work_log.tallies(ws, session) if session else {}
    was_cut_off = {"cut off", "prompted"} <= done.keys()
    if was_cut_off and timestamp(done["prompted"].last_at) > record.updated_at:
        return summary.handover([record.title, *later], summary.UNFINISHED)
    outcome = record.content.get("outcome", "")
    if len(outcome.split()) == 1:  # such as "partial"
        outcome = f"Outcome: {outcome}"
    said = outcome if record.is_automatic else f"{record.summary}\n{outcome}"
    return summary.handover([record.title, *later], summary.read_progress(said))


def _uncommitted(ws: Workspace, record: Record) -> list[str]:
    """Changed files, with those of the conversation first."""
    if not ws.project.git_dir:
        return []
    only = []
    if git.is_large(ws.project):
        # With no commit since, the conversation's own files are still uncommitted.
        if not record.files or record.source.get("commit") == git.head(ws.project).commit:
            return record.files
        only = record.files
    changed = []
    with suppress(git.GitError):
        changed = git.Repo(ws.project).uncommitted(only, each_file=False)
    # git names a new folder, and not the files in it.
    folders = tuple(path for path in changed if path.endswith("/"))
    own = [file for file in record.files if file in changed or file.startswith(folders)]
    others = [path for path in changed if not any(file.startswith(path) for file in own)]
    return [*own, *(path for path in others if not path.startswith(".memory/"))]


def _todos_of_merged_work(ws: Workspace) -> list[str]:
    """Each is raised once. A branch that is gone has most often been merged."""
    raised = set(work_log.subjects(ws, "", "raised", _MOST_TODOS))
    todos = [t for t in memories.of_type(ws.store, TODO.name, _MOST_TODOS) if t.id not in raised]
    # A teammate's branch may never have been in this clone.
    todos = [todo for todo in todos if todo.origin.get("author") == git.author(ws.project.root)]
    branches = {todo.origin.get("branch") for todo in todos} - {git.head(ws.project).branch}
    over = {name for name in branches if name and listings.is_over(ws, name)}
    todos = [todo for todo in todos if todo.origin.get("branch") in over][:_NAMED]
    for todo in todos:
        work_log.note(ws, "", "raised", todo.id)
    named = "; ".join(f"[{todo.id}] {render.inline(todo.title, _TITLE_CHARS)}" for todo in todos)
    return [f"Todos of work that is now merged; resolve any that is done: {named}"] if todos else []


def _failing_commands(ws: Workspace) -> list[str]:
    commands = []
    for record in listings.failed_here(ws):
        command, folder = record.content["command"], record.content.get("folder")
        commands.append(f"`{command}` in {folder}/" if folder else f"`{command}`")
    return [f"Failed when last run in this worktree: {_listed(commands)}"] if commands else []


def _inbox_line(ws: Workspace, event: Event) -> list[str]:
    if event.cause == "compact" or not stored_inbox.exists(ws):
        return []
    from pm_memory.capture import inbox

    count = len(inbox.waiting(ws))
    line = f"pm's inbox holds {counted(count, 'candidate')} for the user to review: `pm inbox`."
    return [line] if count else []


def _listed(names: list[str]) -> str:
    text = render.inline(", ".join(names[:_NAMED]), _LIST_CHARS)
    return f"{text} and {len(names) - _NAMED} more" if len(names) > _NAMED else text
