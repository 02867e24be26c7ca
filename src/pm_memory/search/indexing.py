"""Bringing every index and vector up to date, for `pm index` and for a server."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from math import inf

from pm_memory.base import processes
from pm_memory.base.project import Project
from pm_memory.documents import index as documents
from pm_memory.documents.index import Progress
from pm_memory.model import Json
from pm_memory.ranking import loader
from pm_memory.store import state, vectors
from pm_memory.store.db import Database, file_lock
from pm_memory.store.workspace import Workspace
from pm_memory.transcripts import passages as transcripts

# Vectors outlive their sections, so that switching back to a branch embeds nothing.
_SPARE_VECTORS = 5000
_MAX_THREADS = 8
_LITTLE = 100  # entries: about a second of embedding


def indexes(ws: Workspace) -> list[Database]:
    """Every database of this workspace that has a keyword index."""
    found = ws.stores()
    if ws.settings.get("documents.enabled"):
        found.append(documents.database(ws))
    said = transcripts.existing(ws)
    return [*found, said] if said else found


def backlog(ws: Workspace, identity: str) -> int:
    return sum(len(vectors.missing(db, identity)) for db in indexes(ws))


def update_all(ws: Workspace, progress: Progress | None = None, threads: int | None = None) -> Json:
    """Keywords first, so that documents can be found while their vectors fill in.

    By default it uses every core, as for a person who waits.
    """
    tree = documents.refresh(ws, progress)
    threads = threads or min(os.cpu_count() or 1, _MAX_THREADS)
    embedded = _embed(ws, indexes(ws), progress, threads)
    return {"embedded": embedded, "notes": documents.remarks(tree) if tree else []}


def embed_transcripts(ws: Workspace, progress: Progress) -> None:
    """For a command that has imported some. A server does this in the background."""
    said = transcripts.existing(ws)
    _embed(ws, [said] if said else [], progress)


def update_if_little(ws: Workspace, progress: Progress) -> bool:
    """For a long-lived workspace, after each call. False if there is too much to do beside it."""
    tree = documents.refresh(ws, progress, lazily=True)
    if tree and tree.waiting:
        return False
    return _embed(ws, indexes(ws), progress, most=_LITTLE) <= _LITTLE


def _embed(
    ws: Workspace, dbs: list[Database], show: Progress | None, threads: int = 1, most: float = inf
) -> int:
    """Returns how many entries had no vector. If that is more than `most`, they stay so."""
    embedder = loader.load(ws).embedder
    if embedder is None:
        return 0
    from pm_memory.ranking.semantic import embed_entries  # it loads numpy

    mark = _embed, embedder.identity  # the last entry that this connection has dealt with
    backlogs = []
    for db in dbs:
        after, last_entry = vectors.beside(db).cache.get(mark, 0), vectors.last_entry(db)
        backlogs.append((db, vectors.missing(db, embedder.identity, after), last_entry))
    done, total = 0, sum(len(entries) for _, entries, _ in backlogs)
    if total > most:
        return total

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if show:
            show("Embedding", done, total)

    with ThreadPoolExecutor(threads) as pool:
        spread = pool.map if threads > 1 else map
        for db, entries, last_entry in backlogs:
            embed_entries(db, embedder, entries, advance, spread)
            vectors.beside(db).cache[mark] = last_entry
    if total and ws.settings.get("documents.enabled"):
        db = documents.database(ws)
        if vectors.count_unused(db) > _SPARE_VECTORS:
            vectors.prune(db)
    return total


def rebuild(ws: Workspace) -> None:
    for db in ws.stores():
        with db.transaction():
            state.rebuild(db)
        vectors.prune(db)
    documents.clear(documents.database(ws))


def start_child(project: Project) -> "subprocess.Popen[bytes]":
    """For much indexing, which in a server's own process would hold the GIL against every call."""
    return subprocess.Popen(
        processes.command(__name__, str(project.root)),
        env=processes.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        creationflags=processes.NO_WINDOW,
    )


def take_turn(project: Project) -> AbstractContextManager[bool]:
    """Of all a project's servers, one at a time runs such a child. Says whether it is our turn."""
    return file_lock(project.private_dir / "index.lock", 0)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)  # each batch is a transaction, so the next one goes on from there


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # not the lowest: on a busy machine it would hold its locks for seconds
    processes.prepare()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with Workspace.open(sys.argv[1], source="cli") as ws:
        update_all(ws, threads=1)
