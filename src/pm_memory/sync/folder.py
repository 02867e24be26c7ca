"""A folder as a remote. Whatever copies it about may be slow, and may leave copies of its own."""

import os
import re
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pm_memory.base.files import write_atomic
from pm_memory.errors import PmError
from pm_memory.sync import segments
from pm_memory.sync.segments import Fetched, Raced, Remote, Segment

_UNFINISHED = re.compile(rf"\.{segments.NAME.pattern}\.[0-9a-f]{{8}}\.tmp$")
_ABANDONED_SECONDS = 3600  # if its writer is alive after all, it writes the file again
_HASH = re.compile(r"[0-9a-f]{64}")


class Folder:
    kind = "folder"
    leftovers = "Backups of the folder, its sync tool's old versions and, if tracked, git's history"

    def __init__(self, path: Path, label: str, place: str) -> None:
        self.path = path
        self.label = label
        self.identity = f"folder {path}"
        self.address = f"folder {place}"
        self.sources: Sequence[Remote] = ()
        self._unfinished: list[str] = []

    def names(self) -> set[str]:
        if not self.path.exists():
            return set()
        names = os.listdir(self.path)
        self._unfinished = [name for name in names if name[0] == "." and _UNFINISHED.match(name)]
        return set(names)

    def read(self, names: Sequence[str]) -> Iterator[Fetched]:
        return ((name, _read(self.path / name)) for name in names)

    def publish(
        self, added: Sequence[Segment], removed: Collection[str], *, erase: bool = True
    ) -> None:
        self.path.mkdir(exist_ok=True)
        try:
            for segment in added:
                write_atomic(self.path / segment.name, segment.data)
        except FileNotFoundError:
            raise Raced("a file vanished while it was written") from None
        if removed:
            self._remove_with_copies(removed, erase)
        for name in self._unfinished:
            with suppress(OSError):
                if abs(time.time() - (self.path / name).lstat().st_mtime) > _ABANDONED_SECONDS:
                    (self.path / name).unlink()

    def _remove_with_copies(self, removed: Collection[str], erase: bool) -> None:
        """A conflict copy, or what a killed sync left, can hold the same text."""
        for name in self.names():
            hashed = _HASH.search(name)
            is_copy = hashed is not None and f"{hashed[0]}.jsonl" in removed
            if is_copy or (erase and _UNFINISHED.fullmatch(name)):
                _remove(self.path / name)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        path.rmdir()  # only if it is empty: what is in it is not pm's
    else:
        path.unlink(missing_ok=True)


def _read(path: Path) -> bytes | PmError | None:
    try:
        status = path.lstat()  # a committed link must not be followed out of the repository
        if not stat.S_ISREG(status.st_mode) or status.st_size > segments.MAX_BYTES:
            return segments.unreadable()
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        return segments.damaged(f"it cannot be read ({error.strerror}).")
