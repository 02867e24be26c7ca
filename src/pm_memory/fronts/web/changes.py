"""A memory's history and a conflict's versions, with the words that differ marked."""

import difflib
import re
from typing import Any, NamedTuple

from pm_memory.base.memory import CONTENT_FIELDS, Json, Record
from pm_memory.core.memories import history as memory_history
from pm_memory.store.workspace import Workspace

_PIECE = re.compile(r"\w+|\s+|.")
_UNSHOWN = ("type", "scopes", "conversation")
_FIELDS = tuple(field for field in CONTENT_FIELDS if field not in _UNSHOWN)


class Run(NamedTuple):
    mark: str  # same, del or ins
    text: str


def history(ws: Workspace, record: Record, limit: int) -> tuple[list[Json], int]:
    """The latest revisions, newest first, each with what it changed; and how many there are."""
    states = memory_history.versions(ws, record)
    written = {revision["revision"]: revision for revision in memory_history.revisions(ws, record)}
    entries = []
    for state in reversed(states[-limit:]):
        before = states[state.number - 2].content if state.number > 1 else {}
        fields = {
            field: marked(before.get(field), state.content.get(field))
            for field in {**before, **state.content}
            if field in _FIELDS and before.get(field) != state.content.get(field)
        }
        entries.append({**written[state.revision], "number": state.number, "fields": fields})
    return entries, len(states)


def compared(versions: list[Json]) -> list[dict[str, list[Run]]]:
    """Each version's summary and disputed fields, marked where it differs from the next."""
    fields = [
        field
        for field in _FIELDS
        if any(version.get(field) != versions[0].get(field) for version in versions)
        or (field == "summary" and field in versions[0])
    ]
    others = [*versions[1:], versions[0]]
    return [
        {f: [run for run in marked(other.get(f), own.get(f)) if run.mark != "del"] for f in fields}
        for own, other in zip(versions, others, strict=True)
    ]


def marked(before: Any, after: Any) -> list[Run]:
    old, new = _PIECE.findall(_plain(before)), _PIECE.findall(_plain(after))
    runs, removed, added = [], "", ""
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
        was, now = "".join(old[a:b]), "".join(new[c:d])
        # A lone space that two rewritten phrases share would cut both into confetti.
        if kind != "equal" or (now == " " and removed and added):
            removed, added = removed + was, added + now
        else:
            runs += [Run("del", removed), Run("ins", added), Run("same", now)]
            removed = added = ""
    return [run for run in (*runs, Run("del", removed), Run("ins", added)) if run.text]


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return "" if value is None else str(value)
