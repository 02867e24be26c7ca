"""Bringing every index and vector up to date, for `pm index` and a server's background thread."""

import os
from concurrent.futures import ThreadPoolExecutor

from pm_memory.base.memory import Json
from pm_memory.core.documents import index as documents
from pm_memory.core.documents import tables
from pm_memory.core.documents.index import Progress
from pm_memory.core.ranking import loader
from pm_memory.core.transcripts import store as transcripts
from pm_memory.store import state, vectors
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace

# Vectors outlive their sections, so that switching back to a branch embeds nothing.
_SPARE_VECTORS = 5000
_MAX_THREADS = 8


def indexes(ws: Workspace) -> list[Database]:
    """Every database of this workspace that has a keyword index."""
    docs = tables.database(ws) if ws.settings.get("documents.enabled") else None
    return [*ws.stores(), *filter(None, [docs, transcripts.existing(ws)])]


def backlog(ws: Workspace, identity: str) -> int:
    return sum(len(vectors.missing(db, identity)) for db in indexes(ws))


def embed_backlog(ws: Workspace, progress: Progress | None = None) -> int:
    """Embed whatever has no vector, newest first. Returns how many entries that was."""
    if not (embedder := loader.load(ws).embedder):
        return 0
    from pm_memory.core.ranking.semantic import embed_entries

    work = []
    for db in indexes(ws):
        mark = (embedder.identity, id(vectors.beside(db)))
        last = db.value("SELECT max(n) FROM entries") or 0
        after = db.cache.get("embedded", {}).get(mark, 0)
        work.append((db, vectors.missing(db, embedder.identity, after), {mark: last}))
    done, total = 0, sum(len(entries) for _, entries, _ in work)

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress("Embedding", done, total)

    # A person waits for `pm index`, so it takes every core. A server leaves them to the person.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        for db, entries, reached in work:
            embed_entries(db, embedder, entries, advance, pool.map if ws.source == "cli" else map)
            db.cache["embedded"] = reached
    return total


def update_all(ws: Workspace, progress: Progress | None = None) -> Json:
    """Keywords first, so that documents can be found while their vectors fill in."""
    serving = ws.source == "agent" and not ws.long_lived  # the thread that every call wakes
    tree = documents.refresh(ws, progress, lazily=serving)
    embedded = embed_backlog(ws, progress)
    if tree and embedded:
        _drop_spare_vectors(tree.db)
    return {"embedded": embedded, "notes": documents.remarks(tree) if tree and not serving else []}


def _drop_spare_vectors(db: Database) -> None:
    stored = vectors.beside(db).value("SELECT count(*) FROM vectors")
    if stored > db.value("SELECT entries FROM entry_totals") + _SPARE_VECTORS:
        vectors.prune(db)


def rebuild(ws: Workspace) -> None:
    for db in ws.stores():
        with db.transaction():
            state.rebuild(db)
        vectors.prune(db)
    tables.clear(tables.database(ws))
