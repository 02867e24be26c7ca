"""From a client's payload to its reply: who is calling, about which project, and what to say."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pm_memory.base import faults
from pm_memory.base.project import Project, find_project, linked_worktrees
from pm_memory.clients import callers, hook_command
from pm_memory.clients.base import Client
from pm_memory.clients.catalog import NAMES, client_named
from pm_memory.clients.events import Answer, Event, ToolCall
from pm_memory.clients.hook_command import HookCommand
from pm_memory.errors import PmError, describe_fault, trace_if_debugging
from pm_memory.hooks.entry import is_disabled
from pm_memory.model import Caller

_GIT_SECONDS = 3  # for all of a hook's git commands together
_LOCK_WAIT = 0.2  # seconds. A prompt must never wait on the store.
_MOST_FILES = 16  # of one prompt or command, whose project is looked up
_UNCHECKED = "pm: the store cannot be read, so no rule or guard was checked. Run `pm doctor --fix`."
_CANNOT_ASK = "This client cannot ask them, so it was not done. Tell them; do not retry."


def respond(command: HookCommand | str, payload: Any) -> dict[str, Any]:
    """The reply, in the dialect of whichever client called. A string names Claude Code's event."""
    if isinstance(command, str):
        command = HookCommand(command)
    if command.client not in NAMES or not isinstance(payload, dict) or not payload:
        return {}
    client = client_named(callers.caller(command.client, payload))
    if command.event == "tool" and not client.has_server:
        from pm_memory.hooks.plugin_tools import call_tool

        return call_tool(client, command, payload)
    name = client.event_named(command.event)
    if name is None:
        return {}
    event = _limited(client.read_event(name, payload), client, command)
    if os.name == "nt":
        event = _with_native_paths(event)
    if event.moment in ("before_tool", "after_tool") and event.tool.kind == "other":
        return {}
    launch_folder = os.environ.get(client.launch_variable) or event.cwd or "."
    event = event._replace(launch_folder=launch_folder)
    if callers.another_hook_answers(client, command, launch_folder):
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
        if project.off_switch.exists():
            continue
        if _is_unchecked_command(project, part):
            continue
        if own and project.store_dir != own.store_dir:
            _follow_context(project, own, event)
        answer = _joined(answer, _answer(project, client, client.completed(part)))
        if answer.decision == "deny":
            break
    return client.write_answer(event, _deliverable(answer, client, event))


def respond_in_server(arguments: Mapping[str, Any]) -> str:
    """The same for a hook that the client sends to the running server."""
    try:
        reply = {} if is_disabled() else respond(*hook_command.from_served(arguments))
    except Exception as error:  # a malformed payload
        trace_if_debugging(error)
        reply = {}
    return json.dumps(reply, ensure_ascii=False)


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
    if not command.project:
        return event
    return event._replace(cwd=command.project)


def _with_native_paths(event: Event) -> Event:
    from pm_memory.base.paths import native

    tool = event.tool._replace(paths=tuple(map(native, event.tool.paths)))
    return event._replace(cwd=native(event.cwd), tool=tool)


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
        if not own:
            return _reads_elsewhere(event, own)
        return {own: event, **_reads_elsewhere(event, own)}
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


def _follow_context(project: Project, own: Project, event: Event) -> None:
    """Only the agent's own project is told of a compaction, after which all may be shown again."""
    import sqlite3

    from pm_memory.delivery import context
    from pm_memory.store.workspace import Workspace

    # What is wrong with either project is reported when it handles an event.
    with suppress(PmError, sqlite3.Error, OSError):
        project.require_contained()
        own.require_contained()
        with Workspace(project, _caller(event)) as ws, Workspace(own, _caller(event)) as leader:
            context.follow(ws, context.read(leader, event.session, event.agent))


def _project_at(folder: str) -> Project | None:
    if not os.path.isdir(folder):
        return None
    project = find_project(folder)
    if not project.has_folder:
        return None
    return project


def _project_of_file(path: str) -> Project | None:
    """Only one that is in use here: reading a stranger's clone must not create a store in it."""
    folder = next((folder for folder in Path(path).parents if os.path.isdir(folder)), None)
    if folder is None:
        return None
    project = find_project(folder)
    is_in_use = (project.store_dir / "memory.db").is_file() or project.mirror.is_file()
    if not is_in_use:
        return None
    return project


def _answer(project: Project, client: Client, event: Event) -> Answer:
    """A fault never reaches the client. It is noted, and told once at the next start."""
    answer = Answer()
    try:
        if client.starts_late:
            from pm_memory.hooks.late_start import start_to_handle_first

            start = start_to_handle_first(project, event)
            if start:
                answer = _handle(project, start)
        answer = _joined(answer, _handle(project, event))
    except PmError as error:
        trace_if_debugging(error)
        # A lock passes by itself, unless it is still there when a conversation starts.
        if error.code != "STORE_BUSY" or event.moment == "start":
            faults.note(project, str(error))
        answer = _unchecked(project, event)
    except Exception as error:
        trace_if_debugging(error)
        name = hook_command.kebab(event.name)
        faults.note(project, f"INTERNAL_ERROR: the {name} hook met {describe_fault(error)}.")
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


def _caller(event: Event) -> Caller:
    return Caller(
        "hook",
        event.client,
        event.session,
        team_only=event.team_only,
        allow_slow_work=False,
        wait=_LOCK_WAIT,
    )


def _handle(project: Project, event: Event) -> Answer:
    import sqlite3

    from pm_memory import git
    from pm_memory.hooks.handlers import handle
    from pm_memory.store.db import coded_errors
    from pm_memory.store.workspace import Workspace

    project.require_contained()
    with coded_errors(), git.time_limit(_GIT_SECONDS), Workspace(project, _caller(event)) as ws:
        try:
            answer = handle(ws, event)
        except sqlite3.DatabaseError:
            if not ws.discarded_databases():
                raise
            answer = Answer()
        damaged = ws.discarded_databases()
        if not damaged:
            return answer
        if not (answer.context or answer.decision):  # the damage may have silenced it
            answer = handle(ws, event)
        return answer._replace(notice=f"pm: {damaged[0]} was damaged, and starts over.")


def _joined(earlier: Answer, later: Answer) -> Answer:
    """Two answers to one event. A decision outweighs context."""
    if later.decision:
        return later
    notices = dict.fromkeys(filter(None, [earlier.notice, later.notice]))
    return earlier.adding(later.context)._replace(notice="\n".join(notices))


def _deliverable(answer: Answer, client: Client, event: Event) -> Answer:
    """The answer, within what this client can do at this event."""
    if answer.decision == "ask" and not client.can_ask:
        answer = answer._replace(decision="deny", reason=f"{answer.reason}\n{_CANNOT_ASK}")
    if event.takes_context:
        return answer
    return answer._replace(context="")
