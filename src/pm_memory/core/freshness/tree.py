"""What a memory's files hold right now in one working tree."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.files import is_inside

_MAX_FILE = 2_000_000
_MAX_MEMBERS = 30  # a folder or glob with more files is watched only for disappearing
_MAX_VISITED = 1000
_SKIPPED = frozenset(("node_modules", "__pycache__", ".git", ".memory", ".venv", ".DS_Store"))
_DEFINITION = re.compile(
    rb"(?:class|def|function|func|fn|struct|enum|interface|trait) +(\w+)"
    rb"|^(?:export )?(?:const |let |var |type )?([A-Z]\w+) *(?::[^=\n]{0,80})?=",
    re.M,
)
# Comments and strings, as most languages write them. One that is never closed runs to the end.
_NOT_CODE = (
    rb'(?s)""".*?(?:"""|\Z)|/\*.*?(?:\*/|\Z)|(?<!\S)(?:#(?!\w)|//)[^\n]*'
    rb"""|"[^"\n]{0,400}"|'[^'\n]{0,400}'"""
)


class Contents(NamedTuple):
    files: list[str]  # empty when nothing is there
    hash: str = ""  # empty when there is too much to read

    def names(self, root: Path, identifier: str, *, in_code: bool = False) -> bool:
        """With `in_code`, a mention in a comment or a string does not count."""
        for data in self.texts(root):
            for nearby in _mentions(data, identifier):
                if not in_code or identifier in defined(nearby):
                    return True
        code = (re.sub(_NOT_CODE, b" ", data) for data in self.texts(root) if in_code)
        return any(any(_mentions(data, identifier)) for data in code)

    def texts(self, root: Path) -> list[bytes]:
        return [read(root, file) or b"" for file in self.files] if self.hash else []


def _mentions(data: bytes, identifier: str) -> Iterator[bytes]:
    """The text around each place where it stands as a whole word."""
    for found in re.finditer(rb"%b(?!\w)" % re.escape(identifier.encode()), data):
        if not re.match(rb"\w", data[max(found.start() - 1, 0) : found.start()]):
            yield data[max(found.start() - 40, 0) : found.end() + 100]


def contents(root: Path, pattern: str) -> Contents:
    if (data := read(root, pattern)) is not None:
        return Contents([pattern], blob_hash(data))
    files, complete = _members(root, pattern)
    if not files or not complete:
        return Contents(files)
    hashes = [blob_hash(read(root, file) or b"") for file in files]
    return Contents(files, hashlib.sha1(" ".join(sorted(hashes)).encode()).hexdigest())


def read(root: Path, path: str) -> bytes | None:
    """A file's bytes with LF line endings, so that teammates on any system agree."""
    full = os.path.join(root, path)
    try:
        info = os.stat(full)
        if not stat.S_ISREG(info.st_mode) or not is_inside(root, Path(full)):
            return None
        if info.st_size > 100_000:
            return _read.__wrapped__(full, (info.st_size,))
        return _read(full, (info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino))
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=128)
def _read(path: str, stamp: tuple[int, ...]) -> bytes:
    with open(path, "rb") as file:
        return file.read(min(stamp[0] + 1, _MAX_FILE)).replace(b"\r\n", b"\n")


def defined(data: bytes) -> set[str]:
    """The functions, types and constants that source code in a common language defines."""
    return {(a or b).decode() for a, b in _DEFINITION.findall(data)}


def blob_hash(data: bytes) -> str:
    """The name that git gives these bytes, so a moved file can be found in a tree."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def _members(root: Path, pattern: str) -> tuple[list[str], bool]:
    start = root / paths.fixed_prefix(pattern)
    if not os.path.isdir(start) or not is_inside(root, start):
        return [], True
    found: list[str] = []
    visited = 0
    for folder, folders, names in os.walk(start):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED)
        prefix = Path(folder).relative_to(root).as_posix() + "/"
        for name in sorted(names):
            visited += 1
            path = prefix.removeprefix("./") + name
            if name not in _SKIPPED and paths.covers(pattern, path):
                found.append(path)
            if len(found) > _MAX_MEMBERS or visited > _MAX_VISITED:
                return found or [paths.fixed_prefix(pattern) or "."], False
    return found, True
