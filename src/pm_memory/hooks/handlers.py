"""What pm does at each moment of a conversation.

A hook is a process of its own, so what only some moments need is imported in their handlers.
"""

import sqlite3
from collections.abc import Callable
from contextlib import suppress

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.capture import work_log
from pm_memory.checks.hook import note_command_words
from pm_memory.clients.base import client_named
from pm_memory.clients.events import Answer, Event, Moment
from pm_memory.delivery import context, guards
from pm_memory.errors import PmError
from pm_memory.model import Caller
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.text.prose import asks_to_resume
from pm_memory.text.shell import files_written

_GIT_SECONDS = 3  # for all of a hook's git commands together
_LOCK_WAIT = 0.2  # seconds. A prompt must never wait on the store.


def follow_context(project: Project, own: Project, event: Event) -> None:
    """Only the agent's own project is told of a compaction, after which all may be shown again."""
    # What is wrong with either project is reported when it handles an event.
    with suppress(PmError, sqlite3.Error, OSError):
        project.require_contained()
        own.require_contained()
        with Workspace(project, _caller(event)) as ws, Workspace(own, _caller(event)) as leader:
            context.follow(ws, context.read(leader, event.session, event.agent))


def handle_in(project: Project, event: Event) -> Answer:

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


def _caller(event: Event) -> Caller:
    return Caller(
        "hook",
        event.client,
        event.session,
        team_only=event.team_only,
        allow_slow_work=False,
        wait=_LOCK_WAIT,
    )


def handle(ws: Workspace, event: Event) -> Answer:
    if event.turn and not event.agent and event.moment in ("prompt", "before_tool", "after_tool"):
        context.follow_turn(ws, event)
    # Global rules can change from another project, so each prompt looks again.
    is_due = event.moment in ("start", "prompt") or not ws.project.command_words.exists()
    if is_due and not event.team_only:
        note_command_words(ws)
    return _HANDLERS[event.moment](ws, event)


def _start(ws: Workspace, event: Event) -> Answer:
    from pm_memory.capture import resume
    from pm_memory.delivery import start
    from pm_memory.memories import team

    if event.captures:
        resume.catch_up(ws, event)
    _sync_if_wanted(ws)
    answer = start.at_start(ws, event, lambda room: resume.opening_lines(ws, event, room))
    if event.takes_context and team.is_unfetched(ws):
        return answer.adding(team.UNFETCHED)._replace(notice=f"pm: {team.UNFETCHED}")
    if client_named(event.client).shows_notices and not ws.caller.team_only:
        notices = [answer.notice, *team.notices(ws)]
        if ws.store.meta("last_sync") and not ws.store.meta(team.WARNED_OF_CAPTURES):
            from pm_memory.capture import commands

            notices.append(commands.warn_once_of_sent(ws) or "")
        return answer._replace(notice="\n".join(filter(None, notices)))
    return answer


def _subagent_start(ws: Workspace, event: Event) -> Answer:
    from pm_memory.delivery import offer, start

    if not (event.takes_context and ws.settings.get("hooks.subagent_start")):
        return Answer()
    pack = start.at_subagent_start(ws, event)
    return pack.adding(offer.offer(ws, event, beside=pack.context).context)


def _prompt(ws: Workspace, event: Event) -> Answer:
    from pm_memory.capture import prompts
    from pm_memory.delivery import matching, offer

    requests = []
    if event.captures and asks_to_resume(event.prompt):
        from pm_memory.capture import resume

        requests += resume.lines_on_request(ws, event)
    if event.captures:
        requests += prompts.on_prompt(ws, event)
    if not (event.prompt and ws.settings.get("hooks.prompt")):
        return Answer().adding(*requests)
    clues = matching.of_request(ws, event.cwd, event.prompt)
    return offer.offer(ws, event, clues, beside="".join(requests)).adding(*requests)


def _before_tool(ws: Workspace, event: Event) -> Answer:
    if event.tool.kind == "memory":
        from pm_memory.hooks import own_tools

        return own_tools.before_call(ws, event)
    if event.tool.kind == "delegate":
        return _before_delegation(ws, event)
    answer = guards.before_call(ws, event, _as_an_edit(event))
    if answer.decision or event.tool.kind != "edit":
        return answer
    answer = answer.adding(*guards.still_to_change(ws, event))
    # The agent reads both hooks' text at the same time, and the server is the quicker to find it.
    with context.unless_unwritable():
        if context.read(ws, event.session, event.agent).is_served:
            return answer
    offered = _offer(ws, event).adding(answer.context)
    return offered._replace(notice=answer.notice or offered.notice)


def _before_delegation(ws: Workspace, event: Event) -> Answer:
    """A subagent's start does not say what its task is, so the task's evidence waits for it."""
    from pm_memory.delivery import matching

    if ws.settings.get("hooks.subagent_start"):
        evidence = matching.of_request(ws, event.cwd, event.tool.task).evidence
        with context.unless_unwritable():
            context.leave_waiting(ws, event.session, evidence)
    return Answer()


def _after_tool(ws: Workspace, event: Event) -> Answer:
    from pm_memory.delivery import offer

    if event.captures:
        work_log.after_tool(ws, event)
        line = event.tool.command
        if line and not work_log.only_looks_around(line) and ws.settings.get("hooks.commands"):
            from pm_memory.capture import commands

            commands.observe(ws, event)
    answer, edit = _offer(ws, event), _as_an_edit(event)
    if not (edit and event.takes_context and event.captures and ws.settings.get("hooks.files")):
        return answer
    return answer.adding(*guards.still_to_change(ws, edit), offer.request_to_confirm(ws, edit))


def _offer(ws: Workspace, event: Event) -> Answer:
    from pm_memory.delivery import matching, observing, offer

    if not event.takes_context:
        return Answer()
    if not (ws.settings.get("hooks.files") and observing.tells_something(event.tool, event.cwd)):
        return offer.offer(ws, event)
    return offer.offer(ws, event, matching.of_tool_call(ws, event.cwd, event.tool))


def _as_an_edit(event: Event) -> Event | None:
    """An edit, or a shell line with the files that it plainly writes."""
    if event.tool.kind == "edit":
        return event
    written = tuple(files_written(event.tool.command, event.cwd))
    return event._replace(tool=event.tool._replace(paths=written)) if written else None


def _after_batch(ws: Workspace, event: Event) -> Answer:
    with context.unless_unwritable():
        known = context.read(ws, event.session, event.agent)
        if known.unread or not known.is_served:
            with context.changing(ws, event.session, event.agent) as changed:
                changed.end_batch()
                changed.is_served = event.batch_ends
    return Answer()


def _before_compaction(ws: Workspace, event: Event) -> Answer:
    if event.captures:
        from pm_memory.capture import summary

        summary.before_compaction(ws, event)
    return Answer()


def _stop(ws: Workspace, event: Event) -> Answer:
    if event.captures:
        from pm_memory.capture import summary

        summary.stop(ws, event)
    _sync_if_wanted(ws)
    return Answer()


def _end(ws: Workspace, event: Event) -> Answer:
    if event.captures and event.cause == "clear":
        work_log.note(ws, event.session, "cleared")
    return Answer()


def _sync_if_wanted(ws: Workspace) -> None:
    if ws.settings.get("sync.auto"):
        from pm_memory.sync import auto

        auto.start(ws)


_HANDLERS: dict[Moment, Callable[[Workspace, Event], Answer]] = {
    "start": _start,
    "subagent_start": _subagent_start,
    "prompt": _prompt,
    "before_tool": _before_tool,
    "after_tool": _after_tool,
    "after_batch": _after_batch,
    "before_compaction": _before_compaction,
    "stop": _stop,
    "end": _end,
}
