"""Telling the person what a change did."""

from collections.abc import Callable, Iterable, Sequence

from pm_memory.errors import PmError
from pm_memory.memories.save import Saved
from pm_memory.model import Json
from pm_memory.redact.spans import PRIVATE, UNCLOSED_NOTICE, UNCLOSED_PRIVATE
from pm_memory.store.db import coded_errors
from pm_memory.web.calls import piece


def saved(result: Saved, done: str, *, can_undo: bool = False) -> Json:
    undo = _revisions([result]) if can_undo else []
    html = piece("notices/saved", saved=result, done=done, remarks=_remarks(result), undo=undo)
    return {"id": result.record.id, **html}


def for_each(
    labels: dict[str, str], change: Callable[[str], Saved], done: str, *, can_undo: bool = False
) -> Json:
    """Make a change for each id in `labels`. One that is refused does not stop the others."""
    results = []
    refused = []
    for id, label in labels.items():
        try:
            with coded_errors():
                results.append(change(id))
        except PmError as error:
            refused.append((label, error.message))
    changed = [result for result in results if result.outcome != "unchanged"]
    return piece(
        "notices/many",
        done=done,
        count=len(changed),
        unchanged=len(results) - len(changed),
        refused=refused,
        undo=_revisions(changed) if can_undo else [],
    )


def _revisions(results: Iterable[Saved]) -> list[str]:
    return [result.record.revision for result in results if result.outcome != "unchanged"]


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
