"""Erasing a purged memory's text from the places where pm has kept what was said about it."""

from pm_memory.model import Json
from pm_memory.store import inbox, oplog, state, transcripts
from pm_memory.store.db import Database
from pm_memory.store.local import local
from pm_memory.store.log.ops import Op, dumps
from pm_memory.store.purged_text import PurgedText
from pm_memory.store.workspace import Workspace

_PROSE = ("title", "summary", "outcome")


def erase(ws: Workspace, contents: list[Json]) -> None:
    """Runs inside the purge's transaction, while what was purged is still known."""
    purged = PurgedText(contents)
    # These are in the project's store, also when the memory was a global one.
    with ws.store.transaction():
        _erase_from_summaries(ws.store, purged)
        ws.store.set_meta(oplog.PURGE_UNFINISHED, 1)
    inbox.erase_related(ws, contents)
    transcripts.erase(ws, purged)
    # A request may hold the same thing in other words, so none of them is kept.
    notes = local(ws)
    if notes.execute("UPDATE requests SET text = '' WHERE text IS NOT ''").rowcount:
        notes.compact()


def _erase_from_summaries(db: Database, purged: PurgedText) -> None:
    """Rewrite each revision in place. That is safe: an automatic summary is in no other store."""
    changed: list[str] = []
    for revisions in _automatic_summaries(db):
        # Where a conversation stated the memory, its other sentences on that subject go too.
        texts = {content.get(field, "") for _, content in revisions for field in _PROSE}
        subject = purged.subject_of(texts)
        for op, content in revisions:
            cleaned = _without(content, purged, subject)
            if cleaned != content:
                payload = dumps({**(op.payload or {}), "content": cleaned})
                db.execute("UPDATE ops SET payload = ?, altered = 1 WHERE id = ?", (payload, op.id))
                changed += op.targets
    state.refresh(db, changed)


def _automatic_summaries(db: Database) -> list[list[tuple[Op, Json]]]:
    """For each conversation, the revisions of its summary and their content."""
    by_conversation: dict[str, list[tuple[Op, Json]]] = {}
    where = "WHERE kind = 'memory' AND visibility = 'private' AND instr(payload, ?)"
    for op in oplog.select(db, where, "conversation"):
        content = (op.payload or {}).get("content", {})
        if "conversation" in content:
            by_conversation.setdefault(content["conversation"], []).append((op, content))
    return list(by_conversation.values())


def _without(content: Json, purged: PurgedText, subject: set[str]) -> Json:
    cleaned = dict(content)
    for field in cleaned.keys() & _PROSE:
        cleaned[field] = purged.erased_from(cleaned[field], subject)
    ran = cleaned.pop("commandsRun", ())
    kept = [command for command in ran if command not in purged.commands]
    if kept:
        cleaned["commandsRun"] = kept
    return cleaned
