"""Two revisions of a memory, field by field."""

import difflib
from typing import Any

from pm_memory.base.memory import Json, Record
from pm_memory.base.safe_text import safe_repr
from pm_memory.core.memories.history import Version, versions
from pm_memory.errors import PmError
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace


def diff(ws: Workspace, reference: str, start: str | None = None, end: str | None = None) -> Json:
    """By default the last edit. A memory that was never edited is set against what it replaced."""
    record = ws.require_memory(reference)
    history = versions(ws, record)
    new = _pick(ws, history, end) if end else history[-1]
    old = _pick(ws, history, start) if start else _before(ws, record, history, new)
    before = {**old.content, **old.marks} if old else {}
    after = {**new.content, **new.marks}
    if old and old.memory != new.memory:  # that one replaced the other is no news
        before, after = old.content, new.content
    changes: list[Json] = [
        {"field": field, "before": before.get(field), "after": after.get(field)}
        for field in {**before, **after}
        if before.get(field) != after.get(field)
    ]
    return {
        "id": record.id,
        "revisions": len(history),
        "from": old and old.as_json(),
        "to": new.as_json(),
        "changes": changes,
        "diff": "\n".join(line for change in changes for line in _unified(**change)),
    }


def _pick(ws: Workspace, history: list[Version], name: str) -> Version:
    """A revision by its number or id, or the latest of another memory."""
    name = name.strip().lower()
    for version in history:
        if name == str(version.number) or (len(name) >= 6 and version.revision.startswith(name)):
            return version
    if (other := ws.find(name)) and other.type != "entity":
        return versions(ws, other)[-1]
    raise PmError(
        "NOT_FOUND",
        f"there is no revision {safe_repr(name)}. Give a revision's id, or 1 to {len(history)}.",
    )


def _before(ws: Workspace, record: Record, history: list[Version], new: Version) -> Version | None:
    if new.memory != record.id:
        return history[-1]
    earlier = history[: new.number - 1][::-1]
    edited = (version for version in earlier if version.content != new.content)
    if found := next(edited, None) or next(iter(earlier), None):
        return found
    replaced = replaced_by(ws, record)
    return versions(ws, replaced[0])[-1] if replaced else None


def replaced_by(ws: Workspace, record: Record) -> list[Record]:
    """The memories that this one superseded."""
    clause = "WHERE m.status = 'superseded' AND instr(m.data, ?) ORDER BY m.updated_at DESC"
    found = memories.select(ws.store_for(record.visibility), clause, record.id)
    return [other for other in found if other.superseded_by == record.id]


def _unified(field: str, before: Any, after: Any) -> list[str]:
    lines = list(difflib.unified_diff(_lines(before), _lines(after), lineterm="", n=2))[2:]
    return [f"@@ {field} @@" if line.startswith("@@") else line for line in lines]


def _lines(value: Any) -> list[str]:
    if value is None:
        return []
    return [str(item) for item in value] if isinstance(value, list) else str(value).splitlines()
