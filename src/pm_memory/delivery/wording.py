"""What the agent and the person read of a delivery."""

from pm_memory.delivery import weights
from pm_memory.delivery.scorer import Choice
from pm_memory.delivery.signals import Observation
from pm_memory.delivery.weights import Signal
from pm_memory.memories import render
from pm_memory.model import Record, clip, counted
from pm_memory.store import memories
from pm_memory.store.traces import Shown
from pm_memory.store.workspace import Workspace

_SIGNAL_NAMES: dict[Signal, str] = {
    "prompt": "words of the request",
    "output": "words of a failing command",
    "edit": "words of an edit",
    "edited_path": "words of an edited path",
    "read_path": "words of a path that was read",
    "edited_file": "it names an edited file",
    "read_file": "it names a file that was read",
}


def lines(ws: Workspace, choices: list[Choice]) -> list[str]:
    from pm_memory.freshness.check import FreshnessChecker

    checker = FreshnessChecker(ws)
    whole = [checker.annotate(choice.record) for choice in choices if choice.form == "whole"]
    titles = [checker.annotate(choice.record) for choice in choices if choice.form == "title"]
    said = whole_lines(whole)
    if titles:
        said.append(render.MAYBE)
    for record in titles:
        short_id = memories.short_id(ws.stores(), record.id)
        said.append(f"- [{short_id}] {render.headline(record)}")
    return said


def whole_lines(records: list[Record], room: int = render.MAX_HOOK_OUTPUT // 2) -> list[str]:
    """As much as fits. A severe rule comes uncut, since its last sentence may be the point."""
    for longest in (room, room // (2 * len(records) or 1), render.SUMMARY_CHARS):
        said = [
            render.entry(record, length=longest if record.is_severe else render.SUMMARY_CHARS)
            for record in records
        ]
        if len(render.framed(said)) <= room:
            return said
    return [render.entry(record, brief=True) for record in records]


def notice(choices: list[Choice], observations: list[Observation]) -> str:
    """One short line for the person."""
    count = counted(len(choices), "memory")
    if observations[0].path:
        return f"pm: {count}, about {clip(observations[0].path, 60)}"
    title = render.unquoted(render.inline(choices[0].record.title, 60))
    more = ", …" if len(choices) > 1 else ""
    return f"pm: {count}: {title}{more}"


def explained(choice: Choice, observations: list[Observation]) -> Shown:
    """A choice with the signals that delivered it, strongest first."""
    earned = {
        signal: round(weights.POINTS[signal] * strength, 1)
        for signal, strength in choice.strengths.items()
    }
    strongest_first = sorted(earned, key=lambda signal: -earned[signal])
    why = ", ".join(f"{_SIGNAL_NAMES[signal]} {earned[signal]}" for signal in strongest_first)
    path = next((observation.path for observation in observations if observation.path), "")
    if path:
        why = f"at {path}: {why}"
    signals = {str(signal): earned[signal] for signal in strongest_first}
    return Shown(choice.record.id, choice.form, why, signals)
