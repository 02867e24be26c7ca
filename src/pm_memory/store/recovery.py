"""Bringing a store and its mirror back together after either was lost, damaged or cut short.

Nothing that can be read is thrown away. A line that the store lacks may be a write that was killed
before its commit, or one that was committed after a backup was taken, and the two look the same.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from pm_memory.base import faults, processes
from pm_memory.base.files import size_of, write_atomic
from pm_memory.base.project import Project
from pm_memory.errors import PmError
from pm_memory.store import mirror, oplog, state
from pm_memory.store.cleaner import Cleaner
from pm_memory.store.db import Database, batches, connect
from pm_memory.store.log_writer import Writer, ingest
from pm_memory.store.migrations import backups_dir, open_store

_FIRST_MEMORIES = 50  # pinned and severe ones, which come back ahead of the rest
_RESTART_SECONDS = 600  # a restore in the background that is not done by then is started again
_RESTORING = (
    "the store is being restored from the copy of its log. Until then only guards, pinned "
    "memories and severe rules apply. If this lasts, run `pm doctor`."
)


def recover(db: Database, project: Project, *, allow_slow_work: bool) -> None:
    """Run when a store opens out of step with its mirror, or after an upgrade."""
    can_rebuild = allow_slow_work or mirror.is_short(db)
    if db.frozen or (mirror.in_step(db) and not can_rebuild):
        return
    try:
        if _is_long(db):
            has_begun = _begin_long_restore(db)
            if not allow_slow_work:
                if has_begun:
                    faults.note(project, _RESTORING)
                    processes.start_pm(project, "status")  # any command restores the rest
                return
        with db.transaction():
            reconcile(db)
            if db.meta("rebuild") and can_rebuild:
                rebuild(db)
        if faults.last(project) == _RESTORING:
            faults.clear(project)
    except (sqlite3.OperationalError, OSError, PmError):
        # On a full disk or behind a long lock, what is there can still be read.
        if db.meta("mirror") is None:
            raise


def rebuild(db: Database) -> None:
    """Write the tables and the mirror anew from the log. Needs the write lock."""
    reconcile(db)
    state.rebuild(db)
    mirror.rewrite(db)
    db.set_meta("rebuild", None)


def reconcile(db: Database, *, allow_slow_work: bool = True) -> None:
    """Make the store and the mirror hold the same operations. Needs the write lock."""
    if mirror.in_step(db):
        return
    if not allow_slow_work and _is_long(db):
        raise PmError("STORE_BUSY", _RESTORING)
    path, start = db.mirror, mirror.known_bytes(db)
    _take_in(db, mirror.read(path, start))
    if start and mirror.is_whole_after(path, start):
        mirror.mark_in_step(db)
    else:
        _rewrite_mirror(db)
    db.set_meta("restore_began", None)


def _is_long(db: Database) -> bool:
    return size_of(db.mirror) - mirror.known_bytes(db) > mirror.QUICK_BYTES


def _begin_long_restore(db: Database) -> bool:
    """Commit what hooks need most, since the rest takes a while. False if that is done already."""
    now = int(time.time())
    if abs(now - (db.meta("restore_began") or 0)) < _RESTART_SECONDS:
        return False
    path = db.mirror
    ids = _most_needed(mirror.read(path))
    with db.transaction():
        _take_in(db, (entry for entry in mirror.read(path) if not ids.isdisjoint(_targets(entry))))
        db.set_meta("restore_began", now)
    return True


def _most_needed(entries: Iterable[Any]) -> set[str]:
    """The ids of every guard and its memory, and of the latest pinned and severe memories."""
    guarding: set[str] = set()
    important: dict[str, None] = {}
    for entry in entries:
        match entry:
            case {"kind": "guard", "payload": {"content": {"memory": str(memory)}}}:
                guarding.update([memory, *_targets(entry)])
            case {"payload": {"pinned": True} | {"content": {"severity": "high"}}}:
                important |= dict.fromkeys(_targets(entry))
    return guarding.union(list(important)[-_FIRST_MEMORIES:])


def _targets(entry: Any) -> list[str]:
    match entry:
        case {"targets": list(targets)}:
            return [target for target in targets if isinstance(target, str)]
    return []


def _take_in(db: Database, entries: Iterable[Any]) -> None:
    clean = Cleaner(bulk=True)
    changed: list[str] = []
    for batch in batches(entries):
        writer = Writer(db, clean)
        ingest(writer, batch, refresh=False)  # it refuses the entries that are not operations
        changed += [target for op in writer.added for target in op.targets]
        for entry in batch:
            mirror.restore_request(db, entry, clean)
    state.refresh(db, changed)


def _rewrite_mirror(db: Database) -> None:
    damaged = mirror.damage(db.mirror)
    if damaged:
        kept = unread_lines(db.path)
        with suppress(FileNotFoundError):
            damaged.insert(0, kept.read_bytes())
        write_atomic(kept, b"".join(damaged), 0o600)
    mirror.rewrite(db)


def unread_lines(store: Path) -> Path:
    """Where a restore leaves the mirror's damaged lines, for a person to read."""
    return backups_dir(store) / "damaged-log.jsonl"


def replace_damaged(path: Path, copy: Path, wait: float) -> Path:
    """Set a damaged store aside, and build a new one from its mirror and its readable rows."""
    kept = backups_dir(path) / f"damaged-{os.urandom(4).hex()}.db"
    kept.parent.mkdir(exist_ok=True)
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            os.replace(f"{path}{suffix}", f"{kept}{suffix}")
    with closing(open_store(path, copy, wait)) as db, db.transaction():
        _take_in(db, chain(mirror.read(copy), _salvage(kept, wait)))
        _rewrite_mirror(db)
    return kept


def _salvage(path: Path, wait: float) -> Iterator[Any]:
    with suppress(sqlite3.Error, ValueError, TypeError), closing(connect(path, wait)) as db:
        yield from map(json.loads, oplog.as_json_texts(db))
        yield from mirror.requests_after(db, 0)
