"""The memories whose definitions an edit has just changed, each given out once."""

from typing import TYPE_CHECKING

from pm_memory.base import paths
from pm_memory.clients.events import Event, ToolCall
from pm_memory.freshness import tree
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.freshness.tied import ids_tied_to
from pm_memory.memory_types import LASTING
from pm_memory.model import Record
from pm_memory.store import answers, memories
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.freshness.definitions.tracking import Fate, Tracker

_MAX_CONSIDERED = 50
_MAX_ASKED = 3


def just_changed(ws: Workspace, event: Event) -> list[Record]:
    """Call after an edit. A conversation gets each memory once, and so does each change."""
    checker = FreshnessChecker(ws)
    found: list[Record] = []
    for path in paths.all_within(ws.project, event.cwd, event.tool.paths):
        for record in _candidates(ws, path):
            in_conversation = ["asked in", event.session, record.id]
            if len(found) == _MAX_ASKED or answers.recall(ws, in_conversation):
                continue
            changed = [
                fate
                for place in checker.code.places(record)
                for fate in place.fates
                if _is_by_this_edit(place.tracker, fate, path, event)
            ]
            this_change = ["asked of", record.id, record.revision, [fate.hash for fate in changed]]
            if changed and not answers.recall(ws, this_change):
                answers.keep(ws, in_conversation, True)
                answers.keep(ws, this_change, True)
                found.append(checker.annotate(record))
    return found


def _candidates(ws: Workspace, path: str) -> list[Record]:
    """Those that name the file itself come before those that name a folder above it."""
    patterns = ids_tied_to(ws, path)
    ids = memories.active_among(ws.store, patterns, LASTING)
    ids.sort(key=lambda id: patterns[id] != path)
    records = (memories.get(ws.store, id) for id in ids[:_MAX_CONSIDERED])
    return [record for record in records if record and _may_name_definitions(record)]


def _may_name_definitions(record: Record) -> bool:
    anchors = record.anchors.get("files", ())
    return any(anchor.get("definitions", "hash" in anchor) for anchor in anchors)


def _is_by_this_edit(tracker: "Tracker", fate: "Fate", path: str, event: Event) -> bool:
    if fate.verdict not in ("changed", "value gone", "gone") or path not in (
        fate.origin,
        fate.path,
    ):
        return False
    if not _reaches(event.tool, fate, tree.read(tracker.history.root, fate.path) or b""):
        return False
    return not tracker.is_committed(fate)


def _reaches(edit: ToolCall, fate: "Fate", source: bytes) -> bool:
    """False only where the edit's own text shows that it was somewhere else."""
    if not fate.entry:
        return not edit.old_text or fate.anchor["name"].lower() in edit.old_text.lower()
    written = edit.new_text.replace("\r\n", "\n").encode(errors="replace")
    if not written or source.count(written) != 1:
        return True
    first = source.count(b"\n", 0, source.find(written)) + 1
    last = first + written.count(b"\n")
    return first <= fate.entry.last_line + 1 and fate.entry.first_line <= last + 1
