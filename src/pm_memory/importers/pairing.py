"""Telling which of a file's entries is which of the memories that it gave last time."""

from typing import NamedTuple

from rapidfuzz import fuzz

from pm_memory.importers.bulk import key_of
from pm_memory.importers.entries import Source, place_of
from pm_memory.importers.ledger import Imported
from pm_memory.memories.draft import Draft
from pm_memory.model import Record
from pm_memory.store import memories, state
from pm_memory.store.db import Database

_REWORDED = 60  # percent of likeness at which a new rule is taken for an edit of a vanished one


class Pairs(NamedTuple):
    earlier: list[Imported | None]  # for each draft, what it was last time
    vanished: list[Record]  # the memories whose entry is gone


def pair(db: Database, source: Source, drafts: list[Draft], earlier: list[Imported]) -> Pairs:
    by_key = {row.key: row for row in earlier}
    paired = [by_key.pop(key_of(draft), None) for draft in drafts]
    unpaired = {}
    for row in by_key.values():
        record = memories.get(db, row.id)
        if record:
            unpaired[row] = record
    # The sure matches go first, so that no guess takes a memory that belongs to a later entry.
    for find in (_same_rule, _reworded):
        for number, draft in enumerate(drafts):
            if paired[number] or "command" in draft.content:
                continue  # another command line is another command
            found = find(db, source, draft, _peers(source, draft, unpaired))
            if found:
                paired[number] = found
                del unpaired[found]
    return Pairs(paired, list(unpaired.values()))


def only_gained_context(before: Imported, draft: Draft) -> bool:
    """Whether it is the same text, with a heading or a lead-in now put before it."""
    summary = str(draft.content.get("summary", ""))
    prefix = summary.removesuffix(before.summary)
    return prefix != summary and prefix.rstrip().endswith((":", "：", ".", "!", "?"))


def _peers(
    source: Source, draft: Draft, unpaired: dict[Imported, Record]
) -> dict[Imported, Record]:
    return {
        row: record
        for row, record in unpaired.items()
        if record.visibility == draft.visibility and place_of(record) in (None, source.place)
    }


def _same_rule(
    db: Database, source: Source, draft: Draft, peers: dict[Imported, Record]
) -> Imported | None:
    if "title" in draft.content and source.origin != "outside":
        return next(reversed(peers), None)  # the file holds one memory, whatever its title
    same = [row for row in peers if only_gained_context(row, draft)]
    if same and not _exists(db, draft):
        return same[0]
    return None


def _reworded(
    db: Database, source: Source, draft: Draft, peers: dict[Imported, Record]
) -> Imported | None:
    if _exists(db, draft):
        return None
    # Rules under one heading all start alike, which says nothing about the rest of them.
    heading = f"{draft.content.get('topic', '')}: "
    summary = draft.content["summary"].removeprefix(heading)
    likeness = {
        row: fuzz.ratio(record.summary.removeprefix(heading), summary)
        for row, record in peers.items()
        if record.status == "current"
    }
    best = max(likeness, key=lambda row: likeness[row], default=None)
    if best and likeness[best] >= _REWORDED:
        return best
    return None


def _exists(db: Database, draft: Draft) -> bool:
    return state.owner(db, "memory", str(draft.visibility), key_of(draft)) is not None
