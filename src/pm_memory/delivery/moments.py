"""The moments at which memory is offered while the agent works, and what each one observes."""

from pm_memory.base import paths
from pm_memory.clients.events import Answer, Event
from pm_memory.delivery import context as contexts
from pm_memory.delivery import scorer, shell
from pm_memory.delivery.mentions import mentioned
from pm_memory.delivery.offer import offer
from pm_memory.delivery.recording import unless_unwritable
from pm_memory.delivery.signals import Matcher, Observation
from pm_memory.redact.private import without_private
from pm_memory.store.workspace import Workspace

_MAX_PATHS = 8  # of one prompt or tool call


def on_prompt(ws: Workspace, event: Event) -> Answer:
    if not (event.prompt and ws.settings.get("hooks.prompt")):
        return Answer()
    matcher = Matcher(ws)
    observations = _request(ws, event, matcher, event.prompt)
    if event.takes_context:
        return offer(ws, event, matcher, observations)
    from pm_memory.delivery import late_prompts

    late_prompts.keep(ws, event, scorer.sight(matcher, observations))
    return Answer()


def on_file(ws: Workspace, event: Event) -> Answer:
    """A read or an edit."""
    touched = paths.all_within(ws.project, event.cwd, event.tool.paths)[:_MAX_PATHS]
    if not (touched and event.takes_context and ws.settings.get("hooks.files")):
        return Answer()
    matcher, tool = Matcher(ws), event.tool
    if tool.kind == "edit":
        observations = [observation for path in touched for observation in matcher.edited(path)]
        observations.append(matcher.text("edit", tool.new_text, before=tool.old_text))
    else:
        observations = [observation for path in touched for observation in matcher.read(path)]
    return offer(ws, event, matcher, observations)


def on_command(ws: Workspace, event: Event) -> Answer:
    """Files that were read through the shell, and what a failing command printed."""
    if not (event.takes_context and ws.settings.get("hooks.files")):
        return Answer()
    matcher, tool = Matcher(ws), event.tool
    read = paths.all_within(ws.project, event.cwd, shell.files_read(tool.command, event.cwd))
    observations = [each for path in read[:_MAX_PATHS] for each in matcher.read(path)]
    if shell.has_failed(tool):
        observations.append(matcher.text("output", f"{tool.command}\n{shell.errors(tool.output)}"))
    return offer(ws, event, matcher, observations)


def on_delegation(ws: Workspace, event: Event) -> None:
    """A subagent's start does not say what its task is, so the task's evidence waits for it."""
    if not ws.settings.get("hooks.subagent_start"):
        return
    matcher = Matcher(ws)
    sightings = scorer.sight(matcher, _request(ws, event, matcher, event.tool.task))
    with unless_unwritable():
        contexts.leave_waiting(ws, event.session, scorer.combined({}, sightings))


def _request(ws: Workspace, event: Event, matcher: Matcher, text: str) -> list[Observation]:
    text = without_private(text)
    named = [each for path in _mentioned(ws, event.cwd, text) for each in matcher.read(path)]
    return [matcher.text("prompt", text), *named]


def _mentioned(ws: Workspace, cwd: str, text: str) -> list[str]:
    found = mentioned(text, (cwd, str(ws.project.root)))
    inside = dict.fromkeys(paths.all_within(ws.project, cwd, found))
    return [path for path in inside if path != "."][:_MAX_PATHS]
