"""Two revisions of a memory, field by field."""

import difflib
from typing import Any

from pm_memory.errors import PmError
from pm_memory.memories.history import Version, versions
from pm_memory.model import Json, Record
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace


def diff(ws: Workspace, reference: str, start: str | None = None, end: str | None = None) -> Json:
    """By default the last edit. A memory that was never edited is set against what it replaced."""
    record = ws.require_memory(reference)
    history = versions(ws, record)
    new = _pick(ws, history, end) if end else history[-1]
    old = _pick(ws, history, start) if start else _before(ws, record, history, new)
    before, after = _compared_fields(old, new)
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


def _compared_fields(old: Version | None, new: Version) -> tuple[Json, Json]:
    if not old:
        return {}, {**new.content, **new.marks}
    if old.memory != new.memory:  # their statuses would only say that one replaced the other
        return old.content, new.content
    return {**old.content, **old.marks}, {**new.content, **new.marks}


def _pick(ws: Workspace, history: list[Version], name: str) -> Version:
    """A revision by its number or id, or the latest of another memory."""
    name = name.strip().lower()
    for version in history:
        if name == str(version.number) or (len(name) >= 6 and version.revision.startswith(name)):
            return version
    other = ws.find(name)
    if other and other.type != "entity":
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
    if earlier:
        return next(edited, earlier[0])
    replaced = replaced_by(ws, record)
    if replaced:
        return versions(ws, replaced[0])[-1]
    return None


def replaced_by(ws: Workspace, record: Record) -> list[Record]:
    """The memories that this one superseded."""
    clause = "WHERE m.status != 'current' AND instr(m.data, ?) ORDER BY m.updated_at DESC"
    found = memories.select(ws.store_for(record.visibility), clause, record.id)
    return [other for other in found if other.superseded_by == record.id]


def _unified(field: str, before: Any, after: Any) -> list[str]:
    lines = list(difflib.unified_diff(_lines(before), _lines(after), lineterm="", n=2))[2:]
    return [f"@@ {field} @@" if line.startswith("@@") else line for line in lines]


def _lines(value: Any) -> list[str]:
    if value is None:
        return []
    if isinstance(value, list):
        return [str(item) for item in value]
    return str(value).splitlines()
