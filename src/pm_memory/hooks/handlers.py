"""What pm does at each moment of a conversation.

A hook is a process of its own, so each handler imports only the part of the core that it needs.
"""

from collections.abc import Callable

from pm_memory.clients.events import Answer, Event, Moment, ToolCall
from pm_memory.store.workspace import Workspace


def handle(ws: Workspace, event: Event) -> Answer:
    if event.moment == "after_tool" and not event.prompts_take_context:
        from pm_memory.delivery import late_prompts

        for_prompt = late_prompts.deliver(ws, event)
        answer = _after_tool(ws, event)
        return answer._replace(context=for_prompt.adding(answer.context).context)
    return _HANDLERS[event.moment](ws, event)


def _start(ws: Workspace, event: Event) -> Answer:
    from pm_memory.capture import resume, transcripts
    from pm_memory.delivery import start

    if event.captures:
        transcripts.at_start(ws, event)
    _sync_if_wanted(ws)
    return start.session_start(ws, event, lambda room: resume.opening_lines(ws, event, room))


def _subagent_start(ws: Workspace, event: Event) -> Answer:
    from pm_memory.delivery import start

    return start.subagent_start(ws, event)


def _prompt(ws: Workspace, event: Event) -> Answer:
    from pm_memory.capture import prompts
    from pm_memory.delivery import moments

    requests = prompts.on_prompt(ws, event) if event.captures else []
    return moments.on_prompt(ws, event).adding(*requests)


def _before_tool(ws: Workspace, event: Event) -> Answer:
    from pm_memory.delivery import guards, moments, scored_edits

    if event.tool.kind == "delegate":
        moments.on_delegation(ws, event)
        return Answer()
    if event.tool.kind == "edit":
        refusal = guards.before_edit(ws, event)
        if refusal:
            return refusal
        if event.takes_context:
            scored_edits.note(ws, event)
    return moments.on_file(ws, event)


def _after_tool(ws: Workspace, event: Event) -> Answer:
    if event.captures:
        from pm_memory.capture import tool_calls

        tool_calls.after_tool(ws, event)
    if event.tool.kind == "shell":
        return _after_command(ws, event)
    if event.tool.kind == "edit":
        return _after_edit(ws, event)
    from pm_memory.delivery import moments

    return moments.on_file(ws, event)


def _after_edit(ws: Workspace, event: Event) -> Answer:
    from pm_memory.delivery import confirming, scored_edits

    answer = Answer()
    if not scored_edits.includes(ws, event):
        from pm_memory.delivery import moments

        answer = moments.on_file(ws, event)
    return confirming.with_request(ws, event, answer)


def _after_command(ws: Workspace, event: Event) -> Answer:
    from pm_memory.delivery import shell

    answer = Answer()
    if shell.tells_something(event.tool, event.cwd):
        from pm_memory.delivery import moments

        answer = moments.on_command(ws, event)
    written = shell.files_written(event.tool.command, event.cwd)
    if not written:
        return answer
    from pm_memory.delivery import confirming

    as_an_edit = event._replace(tool=ToolCall("edit", tuple(written)))
    return confirming.with_request(ws, as_an_edit, answer)


def _before_compaction(ws: Workspace, event: Event) -> Answer:
    if event.captures:
        from pm_memory.capture import summary

        summary.before_compaction(ws, event)
    return Answer()


def _stop(ws: Workspace, event: Event) -> Answer:
    if event.captures:
        from pm_memory.capture import summary, transcripts

        summary.stop(ws, event)
        transcripts.at_stop(ws, event)
    _sync_if_wanted(ws)
    return Answer()


def _sync_if_wanted(ws: Workspace) -> None:
    if ws.settings.get("sync.auto"):
        from pm_memory.sync.auto import start

        start(ws)


_HANDLERS: dict[Moment, Callable[[Workspace, Event], Answer]] = {
    "start": _start,
    "subagent_start": _subagent_start,
    "prompt": _prompt,
    "before_tool": _before_tool,
    "after_tool": _after_tool,
    "before_compaction": _before_compaction,
    "stop": _stop,
}
