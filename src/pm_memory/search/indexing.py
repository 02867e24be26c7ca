"""Bringing every index and vector up to date, for `pm index` and for a server."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import NamedTuple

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


class _Backlog(NamedTuple):
    db: Database
    entries: list[int]
    last_entry: int  # the newest that was looked at


def indexes(ws: Workspace) -> list[Database]:
    """Every database of this workspace that has a keyword index."""
    found = ws.stores()
    if ws.settings.get("documents.enabled"):
        found.append(documents.database(ws))
    said = transcripts.existing(ws)
    if said:
        found.append(said)
    return found


def backlog(ws: Workspace, identity: str) -> int:
    return sum(len(vectors.missing(db, identity)) for db in indexes(ws))


def update_all(ws: Workspace, progress: Progress | None = None, threads: int | None = None) -> Json:
    """Keywords first, so that documents can be found while their vectors fill in.

    By default it uses every core, as for a person who waits.
    """
    tree = documents.refresh(ws, progress)
    threads = threads or min(os.cpu_count() or 1, _MAX_THREADS)
    embedded = _embed(ws, _backlogs(ws), threads, progress)
    return {"embedded": embedded, "notes": documents.remarks(tree) if tree else []}


def embed_transcripts(ws: Workspace, progress: Progress) -> None:
    """For a command that has imported some. A server does this in the background."""
    said = transcripts.existing(ws)
    _embed(ws, [each for each in _backlogs(ws) if each.db is said], 1, progress)


def update_if_little(ws: Workspace, progress: Progress) -> bool:
    """For a long-lived workspace, after each call. False if there is too much to do beside it."""
    tree = documents.refresh(ws, progress, lazily=True)
    if tree and tree.waiting:
        return False
    backlogs = _backlogs(ws)
    if sum(len(each.entries) for each in backlogs) > _LITTLE:
        return False
    _embed(ws, backlogs, 1, progress)
    return True


def _backlogs(ws: Workspace) -> list[_Backlog]:
    """What has no vector, leaving out entries that this connection has dealt with before."""
    embedder = loader.load(ws).embedder
    if embedder is None:
        return []
    backlogs = []
    for db in indexes(ws):
        after = vectors.beside(db).cache.get((_embed, embedder.identity), 0)
        last_entry = vectors.last_entry(db)
        backlogs.append(_Backlog(db, vectors.missing(db, embedder.identity, after), last_entry))
    return backlogs


def _embed(ws: Workspace, backlogs: list[_Backlog], threads: int, progress: Progress | None) -> int:
    """Returns how many entries that was."""
    embedder = loader.load(ws).embedder
    if embedder is None:
        return 0
    from pm_memory.ranking.semantic import embed_entries  # it loads numpy

    total = sum(len(each.entries) for each in backlogs)
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress("Embedding", done, total)

    with ThreadPoolExecutor(threads) as pool:
        spread = pool.map if threads > 1 else map
        for db, entries, last_entry in backlogs:
            embed_entries(db, embedder, entries, advance, spread)
            vectors.beside(db).cache[_embed, embedder.identity] = last_entry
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


def _main(root: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # not the lowest: on a busy machine it would hold its locks for seconds
    processes.prepare()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with Workspace.open(root, source="cli") as ws:
        update_all(ws, threads=1)


if __name__ == "__main__":
    _main(sys.argv[1])
