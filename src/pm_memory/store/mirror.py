"""A second copy of the log, in a plain file: one line, a JSON list, for each transaction.

It is written under the store's write lock, and the store records its size. Any other size means
that one of the two was lost or replaced, and then they are merged.
"""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pm_memory.store import oplog
from pm_memory.store.db import Database
from pm_memory.store.log.ops import Op, dumps


def _path(db: Database) -> Path:
    assert db.mirror is not None
    return db.mirror


def size(db: Database) -> int:
    try:
        return _path(db).stat().st_size
    except FileNotFoundError:
        return 0


def in_step(db: Database) -> bool:
    return bool(size(db) == (db.meta("mirror") or 0))


def append(db: Database, ops: list[Op]) -> None:
    with open(_open(_path(db), os.O_APPEND), "ab") as file:
        file.write(_line(ops))
    db.set_meta("mirror", size(db))


def drop_uncommitted(db: Database) -> bool:
    """Cut off the one line that a write leaves if it dies before its commit."""
    recorded = db.meta("mirror")
    if not recorded or size(db) <= recorded:
        return False
    with _path(db).open("r+b") as file:
        file.seek(recorded - 1)
        if file.read(1) != b"\n" or len(list(islice(file, 2))) > 1:
            return False
        file.truncate(recorded)
    return True


def read(path: Path) -> Iterator[Any]:
    """Every operation that can still be read, unchecked."""
    for _, batch in _lines(path):
        yield from batch or ()


def damage(path: Path) -> list[bytes]:
    """The lines that cannot be read, apart from one that a killed write left unfinished."""
    return [line for line, batch in _lines(path) if batch is None and line.endswith(b"\n")]


def _lines(path: Path) -> Iterator[tuple[bytes, list[Any] | None]]:
    if not path.is_file():
        return
    with path.open("rb") as file:
        for line in file:
            try:
                batch = json.loads(line)
            except (ValueError, RecursionError):
                batch = None
            yield line, batch if isinstance(batch, list) else None


def rewrite(db: Database) -> None:
    path = _path(db)
    temporary = path.with_suffix(".tmp")
    with open(_open(temporary, os.O_TRUNC), "wb") as file:
        file.writelines(_line([op]) for op in oplog.select(db))
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)
    db.set_meta("mirror", size(db))


def _line(ops: list[Op]) -> bytes:
    return dumps([op.as_json() for op in ops]).encode() + b"\n"


def _open(path: Path, flags: int) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    flags |= getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
    return os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600)
