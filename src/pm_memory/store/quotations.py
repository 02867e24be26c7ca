"""Erasing a purged memory's text from the places where hooks have quoted it."""

import re

from pm_memory.base.memory import Json
from pm_memory.store import inbox, oplog, state
from pm_memory.store.db import Database
from pm_memory.store.local import local
from pm_memory.store.log.ops import dumps
from pm_memory.store.workspace import Workspace

_MARK = "[purged]"
_SHORTEST_PROSE = 20  # characters. A shorter title stands in other text by chance.


def erase(ws: Workspace, db: Database, purged: list[Json]) -> None:
    """Runs inside the purge's transaction, while `purged` is still known."""
    _erase_from_summaries(db, purged)
    inbox.erase_restated(ws, purged)
    # A request may hold the same thing in other words, so none of them is kept.
    notes = local(ws)
    if notes.execute("UPDATE requests SET text = '' WHERE text IS NOT ''").rowcount:
        notes.compact()


def _erase_from_summaries(db: Database, purged: list[Json]) -> None:
    """Rewrite each revision in place. That is safe: an automatic summary is in no other store."""
    commands = {content["command"] for content in purged if "command" in content}
    quotation = _pattern(commands, purged)
    if not quotation:
        return
    summaries = oplog.select(
        db, "WHERE kind = 'memory' AND visibility = 'private' AND instr(payload, ?)", "conversation"
    )
    changed: list[str] = []
    for op in list(summaries):
        content = (op.payload or {}).get("content", {})
        if "conversation" not in content:
            continue
        cleaned = _without(content, commands, quotation)
        if cleaned != content:
            payload = dumps({**(op.payload or {}), "content": cleaned})
            db.execute("UPDATE ops SET payload = ?, altered = 1 WHERE id = ?", (payload, op.id))
            changed += op.targets
    state.refresh(db, changed)


def _pattern(commands: set[str], purged: list[Json]) -> re.Pattern[str] | None:
    texts = set(commands)
    for command in commands:
        texts.update(word for word in command.split() if "=" in word)
    for content in purged:
        prose = [str(content.get(field, "")).rstrip(".") for field in ("title", "summary")]
        texts.update(text for text in prose if len(text) >= _SHORTEST_PROSE)
    if not texts:
        return None
    longest_first = sorted(texts, key=len, reverse=True)
    spellings = [r"\s+".join(map(re.escape, text.split())) for text in longest_first]
    return re.compile(rf"(?<!\w)(?:{'|'.join(spellings)})(?!\w)", re.IGNORECASE)


def _without(content: Json, commands: set[str], quotation: re.Pattern[str]) -> Json:
    cleaned = dict(content)
    for field in cleaned.keys() & {"title", "summary", "outcome"}:
        cleaned[field] = quotation.sub(_MARK, cleaned[field])
    kept = [command for command in cleaned.pop("commandsRun", ()) if command not in commands]
    if kept:
        cleaned["commandsRun"] = kept
    return cleaned
