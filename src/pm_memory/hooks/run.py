"""From a client's payload to its reply: who is calling, about which project, and what to say.

Many events need no look at a store, so `handlers`, which loads it, is imported for those that do.
"""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from pm_memory.base import faults
from pm_memory.base.project import Project, find_project, linked_worktrees
from pm_memory.clients import hook_command
from pm_memory.clients.base import NAMES, START_CAUSES, Client, client_named
from pm_memory.clients.events import Answer, Event, StartCause, ToolCall
from pm_memory.clients.hook_command import HookCommand
from pm_memory.errors import PmError, describe_fault, trace_if_debugging

_MOST_FILES = 16  # of one prompt or command, whose project is looked up
_KEPT_SECONDS = 7 * 86400  # a late start's note
_UNCHECKED = "pm: the store cannot be read, so no rule or guard was checked. Run `pm doctor --fix`."
_CANNOT_ASK = "This client cannot ask them, so it was not done. Tell them; do not retry."


def respond(command: HookCommand | str, payload: Any) -> dict[str, Any]:
    """The reply, in the dialect of whichever client called. A string names Claude Code's event."""
    if isinstance(command, str):
        command = HookCommand(command)
    if command.client not in NAMES or not isinstance(payload, dict) or not payload:
        return {}
    client = client_named(hook_command.caller(command.client, payload))
    if command.event == "tool" and not client.has_server:
        from pm_memory.delivery import provider

        return provider.call(command, payload)
    name = client.event_named(command.event)
    if name is None:
        return {}
    event = _limited(client.read_event(name, payload), client, command)
    if os.name == "nt":
        from pm_memory.base.paths import native

        tool = event.tool._replace(paths=tuple(map(native, event.tool.paths)))
        event = event._replace(cwd=native(event.cwd), tool=tool)
    if event.moment in ("before_tool", "after_tool") and event.tool.kind == "other":
        return {}
    launch_folder = os.environ.get(client.launch_variable) or event.cwd or "."
    event = event._replace(launch_folder=launch_folder)
    if hook_command.another_hook_answers(client, command, launch_folder):
        return {}
    answer = Answer()
    own = _project_at(event.cwd or ".") or _project_at(command.project or launch_folder)
    if own and event.moment == "start":
        from pm_memory.install.presence import follow_the_team

        answer = Answer(notice=follow_the_team(own))
    if event.tool.kind == "memory":
        arguments = _pointed_at(own, launch_folder, event.tool)
        named = (arguments or event.tool.arguments or {}).get("projectPath") or ""
        folder = os.path.join(launch_folder, os.path.expanduser(str(named)))  # as the server has it
        project = _project_at(folder)
        if project and not event.tool.name.startswith(("get_", "search_")):
            answer = _answer(project, client, event._replace(cwd=folder))
        return client.write_answer(event, answer._replace(arguments=arguments))
    for project, part in _by_project(event, own).items():
        if project.off_switch.exists() or _is_unchecked_command(project, part):
            continue
        if own and project.store_dir != own.store_dir:
            from pm_memory.hooks.handlers import follow_context

            follow_context(project, own, event)
        answer = _joined(answer, _answer(project, client, client.completed(part)))
        if answer.decision == "deny":
            break
    if answer.decision == "ask" and not client.can_ask:
        answer = answer._replace(decision="deny", reason=f"{answer.reason}\n{_CANNOT_ASK}")
    if not event.takes_context:
        answer = answer._replace(context="")
    return client.write_answer(event, answer)


def _is_unchecked_command(project: Project, event: Event) -> bool:
    """Most shell lines write no file and hold no checked word, and need no look at the store."""
    if event.moment != "before_tool" or event.tool.kind != "shell":
        return False
    try:
        words, line = project.command_words.read_text("utf-8").splitlines(), event.tool.command
    except (OSError, ValueError):
        return False
    from pm_memory.text.shell import files_written

    is_checked = any(word in f'"{line.lower()}"' for word in words)
    return not is_checked and not files_written(line, event.cwd)


def _limited(event: Event, client: Client, command: HookCommand) -> Event:
    """The event, with what the person allowed when they installed the hook."""
    if command.read_only or client.may_answer_others:
        event = event._replace(captures=False)
    if client.may_answer_others and not command.share_all:
        event = event._replace(team_only=True)
    return event._replace(cwd=command.project or event.cwd)


def _pointed_at(own: Project | None, launch_folder: str, call: ToolCall) -> dict[str, Any] | None:
    """The call's arguments with the agent's worktree, since the server stays where it started."""
    launched, arguments = _project_at(launch_folder), call.arguments or {}
    if not own or not launched or arguments.get("projectPath") or arguments.get("project_path"):
        return None
    if own.main != launched.main or not linked_worktrees(own):
        return None
    folder = launch_folder if own.root == launched.root else str(own.root)
    return {**arguments, "projectPath": folder}


def _by_project(event: Event, own: Project | None) -> dict[Project, Event]:
    """The event for each project that it concerns.

    A file belongs to the project that it lies in, which may be a worktree or a child repository.
    All else belongs to the agent's or, if it has wandered out of any, the one that it started in.
    """
    if not event.tool.paths:
        return ({own: event} if own else {}) | _reads_elsewhere(event, own)
    paths: dict[Project, list[str]] = {}
    for given in event.tool.paths:
        path = os.path.join(event.cwd, given)
        project = _project_of_file(path) or own
        if project:
            paths.setdefault(project, []).append(path)
    return {
        project: event._replace(tool=event.tool._replace(paths=tuple(named)))
        for project, named in paths.items()
    }


def _reads_elsewhere(event: Event, own: Project | None) -> dict[Project, Event]:
    """To another project, a file of its own that a prompt or a command shows is a file read."""
    files: list[str] = []
    if event.moment == "prompt" and ("/" in event.prompt or "\\" in event.prompt):
        from pm_memory.delivery.observing import mentioned

        files = mentioned(event.prompt, [event.cwd])
    elif event.moment == "after_tool" and event.tool.command:
        from pm_memory.text.shell import files_read

        files = files_read(event.tool.command, event.cwd)
    paths: dict[Project, list[str]] = {}
    for path in files[:_MOST_FILES]:
        project = _project_of_file(path)
        if project and project != own:
            paths.setdefault(project, []).append(path)
    read = event._replace(moment="after_tool", prompt="", captures=False)
    return {
        project: read._replace(tool=ToolCall("read", tuple(named)))
        for project, named in paths.items()
    }


def _project_at(folder: str) -> Project | None:
    if not os.path.isdir(folder):
        return None
    project = find_project(folder)
    return project if project.has_folder else None


def _project_of_file(path: str) -> Project | None:
    """Only one that is in use here: reading a stranger's clone must not create a store in it."""
    folder = next((folder for folder in Path(path).parents if os.path.isdir(folder)), None)
    if folder is None:
        return None
    project = find_project(folder)
    is_in_use = (project.store_dir / "memory.db").is_file() or project.mirror.is_file()
    return project if is_in_use else None


def _answer(project: Project, client: Client, event: Event) -> Answer:
    """A fault never reaches the client. It is noted, and told once at the next start."""
    try:
        from pm_memory.hooks.handlers import handle_in

        start = _late_start(project, event) if client.starts_late else None
        answer = handle_in(project, start) if start else Answer()
        answer = _joined(answer, handle_in(project, event))
    except Exception as error:
        trace_if_debugging(error)
        if not isinstance(error, PmError):
            name = hook_command.kebab(event.name)
            faults.note(project, f"INTERNAL_ERROR: the {name} hook met {describe_fault(error)}.")
        # A lock passes by itself, unless it is still there when a conversation starts.
        elif error.code != "STORE_BUSY" or event.moment == "start":
            faults.note(project, str(error))
        answer = _unchecked(project, event)
    if event.moment == "start" and client.shows_notices:
        fault = faults.report_once(project)
        if fault:
            return answer._replace(notice=f"pm: {fault}\n{answer.notice}".strip())
    return answer


def _unchecked(project: Project, event: Event) -> Answer:
    """A call whose rules could not be looked up. Whoever has ever set a guard is asked."""
    if event.moment != "before_tool" or event.tool.kind not in ("edit", "shell"):
        return Answer()
    with suppress(OSError), open(project.mirror, "rb") as log:
        if any(b'"guard"' in line for line in log):
            return Answer(decision="ask", reason=_UNCHECKED)
    return Answer(notice=_UNCHECKED)


def _joined(earlier: Answer, later: Answer) -> Answer:
    """Two answers to one event. A decision outweighs context."""
    if later.decision:
        return later
    notices = dict.fromkeys(filter(None, [earlier.notice, later.notice]))
    return earlier.adding(later.context)._replace(notice="\n".join(notices))


def _late_start(project: Project, event: Event) -> Event | None:
    """The start that is due, for a client that cannot be given the pack when its context begins.

    Some send no start after a compaction, and Gemini CLI's start is not safe to answer. The start
    is noted in a small file, and handled at the next event that takes context.
    """
    if event.agent:
        return None
    note = project.private_dir / "late-starts" / str(zlib.crc32(event.session.encode()))
    with suppress(OSError):
        if event.moment == "before_compaction":
            _note_start(note, "compact")
        elif event.moment == "start" and not event.takes_context:
            _note_start(note, event.cause)
        elif event.moment == "start":
            note.unlink()
        # Before a tool, a refusal would take the pack's place.
        elif event.moment in ("prompt", "after_tool") and event.takes_context:
            cause = START_CAUSES.get(note.read_text("ascii", "replace"), "startup")
            note.unlink()  # of parallel hooks, only one succeeds
            return event._replace(moment="start", cause=cause, prompt="", tool=ToolCall("other"))
    return None


def _note_start(note: Path, cause: StartCause) -> None:
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(cause, "ascii")
    for other in note.parent.iterdir():  # of conversations that never went on
        if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
            other.unlink()
