"""Telling the person what a change did."""

from collections.abc import Callable, Sequence

from pm_memory.errors import PmError
from pm_memory.memories.save import Saved
from pm_memory.model import Json
from pm_memory.redact.spans import PRIVATE, UNCLOSED_NOTICE, UNCLOSED_PRIVATE
from pm_memory.store.db import coded_errors
from pm_memory.web.calls import piece


def saved(result: Saved, done: str, undo: Json | None = None) -> Json:
    """`undo` is the step that takes it back: see `actions.take_back`."""
    values = {"saved": result, "done": done, "remarks": _remarks(result)}
    html = piece("notices/saved", **values, undo=[undo] if undo else [])
    return {"id": result.record.id, **html}


def for_each(
    names: dict[str, str], change: Callable[[str], Json | None], done: str, noun: str = "memory"
) -> Json:
    """Make a change for each key in `names`. One that is refused does not stop the others.

    A change returns the step that takes it back, {} if there is none, or None if it did nothing.
    """
    steps, refused = [], []
    for key, name in names.items():
        try:
            with coded_errors():
                steps.append(change(key))
        except PmError as error:
            refused.append((name, error.message))
    counts = {"count": len(steps) - steps.count(None), "unchanged": steps.count(None)}
    undo = list(filter(None, steps))
    return piece("notices/many", done=done, noun=noun, refused=refused, undo=undo, **counts)


def step_back(result: Saved) -> Json | None:
    if result.outcome == "unchanged":
        return None
    return {"name": result.record.title, "revisions": [result.record.revision]}


def _remarks(result: Saved) -> list[str]:
    """What the command line would say too, with redactions in more words."""
    remarks = _about_redactions(result.redactions)
    if result.was:
        remarks.append(f"It was {result.was}, and is now current")
    return remarks + result._replace(redactions=()).remarks()


def _about_redactions(kinds: Sequence[str]) -> list[str]:
    remarks = []
    secrets = [kind.replace("_", " ") for kind in kinds if kind not in (PRIVATE, UNCLOSED_PRIVATE)]
    if secrets:
        remarks.append(
            f"A secret was redacted ({', '.join(secrets)}). Only a marker is stored in its place"
        )
    if UNCLOSED_PRIVATE in kinds:
        remarks.append(UNCLOSED_NOTICE)
    elif PRIVATE in kinds:
        remarks.append("Text marked as private was left out")
    return remarks
