"""A second copy of the log, in a plain file: one line, a JSON list, for each transaction.

A line is written under the store's write lock, just before the commit, and the store records the
file's size and a checksum of its last line. If either differs, one of the two is behind, and
recovery.py merges them.
"""

import json
import os
from binascii import crc32
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from pm_memory.base.files import size_of
from pm_memory.model import Json
from pm_memory.store import oplog
from pm_memory.store.db import Database
from pm_memory.store.log import dumps, is_name, loads

QUICK_BYTES = 200_000  # what a hook can restore, or write anew, within its second
# These first bytes hold a random id, so they tell a file that has grown from one written anew.
_OPENING_BYTES = 40
# Two copies of a checkout can grow to the same size with different lines.
_ENDING_BYTES = 4096


def is_short(db: Database) -> bool:
    return size_of(db.mirror) <= QUICK_BYTES


def in_step(db: Database) -> bool:
    recorded: int = db.meta("mirror") or 0
    return size_of(db.mirror) == recorded and _ends_as_recorded(db, recorded)


def _ends_as_recorded(db: Database, recorded: int) -> bool:
    ending = db.meta("mirror_ending") or ""
    if not ending.startswith(f"{recorded}:"):
        return True  # the last write was by a version that records only the size
    return ending == _ending(db, recorded)


def _ending(db: Database, end: int) -> str:
    """A checksum of the line that stops at `end`, or of a long one's last bytes, and `end`."""
    start = max(0, end - _ENDING_BYTES)
    with db.mirror.open("rb") as file:
        file.seek(start)
        last_line = file.read(end - start)[:-1].rpartition(b"\n")[2]
    return f"{end}:{crc32(last_line)}"


def mark_in_step(db: Database) -> None:
    """Record that the store holds all that the file does."""
    end = size_of(db.mirror)
    db.set_meta("mirror", end)
    db.set_meta("mirror_ending", _ending(db, end))
    with db.mirror.open("rb") as file:
        db.set_meta("mirror_opening", file.read(_OPENING_BYTES))


def append(db: Database, entries: list[str]) -> None:
    """Add one line. Each entry is a JSON text."""
    with _open(db.mirror, os.O_APPEND) as file:
        file.write(_line(entries))
    mark_in_step(db)


def take_back(db: Database, size_before: int) -> None:
    """Remove what this process appended for a transaction that it then saw fail."""
    if (db.meta("mirror") or 0) == size_before and size_of(db.mirror) > size_before:
        os.truncate(db.mirror, size_before)


def known_bytes(db: Database) -> int:
    """How much of the file the store is sure to hold: 0, unless the file has merely grown."""
    recorded: int = db.meta("mirror") or 0
    if not 0 < recorded <= size_of(db.mirror):
        return 0
    with db.mirror.open("rb") as file:
        is_same_file = file.read(_OPENING_BYTES) == db.meta("mirror_opening")
        file.seek(recorded - 1)
        has_grown = is_same_file and file.read(1) == b"\n" and _ends_as_recorded(db, recorded)
    return recorded if has_grown else 0


def read(path: Path, start: int = 0) -> Iterator[Any]:
    """Every entry that can still be read, unchecked."""
    return (entry for _, entries in _lines(path, start) for entry in entries or ())


def is_whole_after(path: Path, start: int) -> bool:
    lines = _lines(path, start)
    return all(entries is not None and line.endswith(b"\n") for line, entries in lines)


def damage(path: Path) -> list[bytes]:
    """The lines that cannot be read, apart from one that a killed write left unfinished."""
    return [line for line, entries in _lines(path) if entries is None and line.endswith(b"\n")]


def _lines(path: Path, start: int = 0) -> Iterator[tuple[bytes, list[Any] | None]]:
    if not path.is_file():
        return
    with path.open("rb") as file:
        file.seek(start)
        for line in file:
            entries = loads(line)
            yield line, entries if isinstance(entries, list) else None


def rewrite(db: Database) -> None:
    """Write the file anew from the store."""
    temporary = db.mirror.with_suffix(".tmp")
    entries = chain(oplog.as_json_texts(db), map(dumps, requests_after(db, 0)))
    first_line = [dumps({"copy": os.urandom(12).hex()}), *islice(entries, 1)]
    with _open(temporary, os.O_TRUNC) as file:
        file.write(_line(first_line))
        file.writelines(_line([entry]) for entry in entries)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(db.mirror)
    mark_in_step(db)


def _line(entries: Iterable[str]) -> bytes:
    return f"[{','.join(entries)}]\n".encode()


def _open(path: Path, flags: int) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    flags |= getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600), "wb")


def requests_after(db: Database, row: int) -> list[Json]:
    """The outcomes of writes with a request id, as entries of the file. They are never synced."""
    rows = db.execute("SELECT id, hash, item, result FROM requests WHERE rowid > ?", (row,))
    return [
        {"request": id, "hash": hash, "item": item, "result": json.loads(result or "null")}
        for id, hash, item, result in rows
    ]


def restore_request(db: Database, entry: Any, clean: Callable[[Json], Json]) -> None:
    """Take in an entry of the file, unless it is an operation or is malformed."""
    if not isinstance(entry, dict) or "id" in entry:
        return
    id, hash, item, result = map(entry.get, ("request", "hash", "item", "result"))
    if is_name(id) and is_name(hash) and (item is None or is_name(item)):
        is_kept = isinstance(result, dict) and not (item and oplog.is_purged(db, item))
        stored = dumps(clean(entry["result"])) if is_kept else None
        db.execute("INSERT OR IGNORE INTO requests VALUES (?, ?, ?, ?)", (id, hash, item, stored))
