"""What a person should look at, most pressing first."""

from pm_memory.memory_types import TASK_SUMMARY
from pm_memory.model import Record


def queue(assessed: list[Record]) -> list[Record]:
    """Stale memories, then questions about branches, then those whose code has changed."""
    places = [(_place(record), record) for record in assessed]
    return [record for place, record in sorted(places, key=lambda pair: pair[0]) if place]


def _place(record: Record) -> int:
    """0 if it is not to be offered."""
    freshness = record.freshness
    if not freshness:
        return 0
    if record.needs_review:
        return 1
    if freshness.needs_decision:
        return 2
    if record.type == TASK_SUMMARY.name:
        return 0  # a summary tells what happened, which later changes do not make wrong
    if freshness.state not in ("changed", "stale"):
        return 0
    if record.is_unmerged:
        return 5  # it matters only if its branch was given up
    return 3 if freshness.note else 4
