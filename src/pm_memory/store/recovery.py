"""Bringing a store and its mirror back together after either was lost, damaged or cut short."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pm_memory.base.files import write_atomic
from pm_memory.errors import PmError
from pm_memory.store import mirror, oplog, remnants, state
from pm_memory.store.db import Database, connect
from pm_memory.store.ingest import ingest
from pm_memory.store.migrations import backups_dir, open_store
from pm_memory.store.writer import Cleaner, Writer

_QUICK_BYTES = 200_000  # what a hook can restore within its second


def recover(db: Database, *, allow_slow_work: bool) -> None:
    """Run when a store opens out of step with its mirror, or after a purge or an upgrade."""
    if db.frozen or (not allow_slow_work and mirror.size(db) > _QUICK_BYTES):
        return
    try:
        with db.transaction():
            if db.meta("rebuild"):
                state.rebuild(db)
                db.set_meta("rebuild", None)
            reconcile(db)
        if allow_slow_work and db.meta("traces"):
            remnants.remove(db)
    except (sqlite3.OperationalError, OSError, PmError):
        # On a full disk or behind a long lock, what is there can still be read.
        if db.meta("mirror") is None:
            raise


def reconcile(db: Database) -> None:
    """Make the store and the mirror hold the same operations. Needs the write lock."""
    if mirror.in_step(db) or mirror.drop_uncommitted(db):
        return
    assert db.mirror is not None
    _take_in(db, mirror.read(db.mirror))


def _take_in(db: Database, incoming: Iterator[Any]) -> None:
    clean = Cleaner(bulk=True)
    while batch := list(islice(incoming, 1000)):
        ingest(Writer(db, clean), batch)
    assert db.mirror is not None
    if lines := mirror.damage(db.mirror):
        with suppress(FileNotFoundError):
            lines.insert(0, unread_lines(db.path).read_bytes())
        write_atomic(unread_lines(db.path), b"".join(lines), 0o600)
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
    return kept


def _salvage(path: Path, wait: float) -> Iterator[Any]:
    with (
        suppress(sqlite3.Error, ValueError, KeyError, TypeError),
        closing(connect(path, wait)) as db,
    ):
        for op in oplog.select(db):
            yield op.as_json()
