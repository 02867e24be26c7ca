"""What a memory's files hold right now in one working tree."""

import hashlib
import os
import re
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.files import is_inside

_MAX_FILE = 2_000_000
_MAX_MEMBERS = 30  # a folder or glob with more files is watched only for disappearing
_MAX_VISITED = 1000
_SKIPPED = frozenset(("node_modules", "__pycache__", ".git", ".memory", ".venv", ".DS_Store"))
# These two are guesses, for languages that have no parser here.
_DEFINITION = (
    rb"(?m)(?:class|def|function|func|fn|struct|enum|interface|trait) +(\w+)"
    rb"|^(?:export )?(?:const |let |var |type )?([A-Z]\w+) *(?::[^=\n]{0,80})?="
)
# Comments and strings, as most languages write them. One that is never closed runs to the end.
_NOT_CODE = (
    rb'(?s)""".*?(?:"""|\Z)|/\*.*?(?:\*/|\Z)|(?<!\S)(?:#(?!\w)|//)[^\n]*'
    rb"""|"[^"\n]{0,400}"|'[^'\n]{0,400}'"""
)

_NOT_THE_PRODUCT = (
    r"(?:^|/)(?:_*(?:tests?|specs?|mocks?|stubs?|fakes?|fixtures?)_*|testing|testdata|e2e"
    r"|examples?|vendor|node_modules|[\w.]+(?:Tests?|\.tests?))/"
    r"|(?:^|[/_.-])(?:tests?|spec|mocks?|stubs?|fakes?|conftest)[_.-][^/]*$"
    r"|(?:Tests?|Spec|Mock|Stub|Fake)\.\w+$|(?:^|/)(?:Mock|Stub|Fake)[A-Z][^/]*$|\.d\.ts$|\.pyi$"
)


class Contents(NamedTuple):
    files: list[str]  # empty when nothing is there
    hash: str = ""  # empty when there is too much to read


def mentions(data: bytes, identifier: str, *, in_code: bool = False) -> bool:
    """Whether it stands there as a whole word. With `in_code`, not in a comment or a string."""
    name = re.escape(identifier.encode())
    word = rb"%b(?<!\w%b)(?!\w)" % (name, name)  # starting with the name makes the search fast
    if not re.search(word, data):
        return False
    if not in_code or identifier in defined(data):
        return True
    return re.search(word, re.sub(_NOT_CODE, b" ", data)) is not None


def contents(root: Path, pattern: str, without: Collection[str] = ()) -> Contents:
    """`without` holds files of a folder that do not count."""
    data = read(root, pattern)
    if data is not None:
        return Contents([pattern], blob_hash(data))
    members, are_all = _members(root, pattern)
    files = [file for file in members if file not in without]
    if not are_all:
        return Contents(files or members)
    if not files:
        return Contents([])
    hashes = [blob_hash(read(root, file) or b"") for file in files]
    return Contents(files, hashlib.sha1(" ".join(sorted(hashes)).encode()).hexdigest())


def modified(root: Path, files: list[str]) -> int:
    """When the last of them was written, in microseconds."""
    times = [0]
    for file in files:
        with suppress(OSError):
            times.append(os.stat(root / file).st_mtime_ns // 1000)
    return max(times)


def read(root: Path, path: str) -> bytes | None:
    """A file's bytes with LF line endings, so that teammates on any system agree."""
    full = os.path.join(root, path)
    try:
        info = os.stat(full)
        if not stat.S_ISREG(info.st_mode) or not is_inside(root, Path(full)):
            return None
        with open(full, "rb") as file:
            return file.read(min(info.st_size + 1, _MAX_FILE)).replace(b"\r\n", b"\n")
    except (OSError, ValueError):
        return None


def text(data: bytes | None) -> str:
    """Empty for a binary file."""
    return "" if not data or b"\0" in data else data.decode("utf-8-sig", "replace")


def defined(data: bytes) -> set[str]:
    """The functions, types and constants that source code in a common language defines."""
    return {(a or b).decode() for a, b in re.findall(_DEFINITION, data)}


def blob_hash(data: bytes) -> str:
    """The name that git gives these bytes, so a moved file can be found in a tree."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def _members(root: Path, pattern: str) -> tuple[list[str], bool]:
    """The files of a folder or glob, and whether those are all of them."""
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


def is_test(path: str) -> bool:
    """Whether a file holds tests, their stand-ins, samples or other people's code."""
    return re.search(_NOT_THE_PRODUCT, path) is not None
