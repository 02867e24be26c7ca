"""One worktree's view of the index, with the caller's collections, and reading a document in it."""

import hashlib
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.files import decode, is_inside, unix_lines
from pm_memory.documents.collections import Collection
from pm_memory.documents.rules import Rules, is_note
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace
from pm_memory.text.compiled import is_compiled
from pm_memory.text.visible import without_colour, without_invisible

OWN = "written by pm"
# In a skill it follows the front matter, however long that is.
_OWN_MARK = re.compile(r"^<!-- Written by `pm generate`,", re.M)
# A line about the file itself. "Do not edit generated files" is a rule, and worth finding.
_GENERATED = re.compile(
    r"""^[^\w\n]*(?:(?:warning|note|notice|attention|caution)[^\w\n]+)?(?:
        @generated\b
      | (?:(?:code|file|docs?)\ )?generated\ (?:by|from|with|file\b|code\b)(?:[^\n.;]|\.\S){0,200}
        [^\w\n]+do\ not\ (?:edit|modify)\b(?!\ them)
      | do\ not\ (?:edit|modify)(?:\ this\b|\ by\ hand|\ manually|\ ?[^\w\s]).{0,200}generated
      | this\ (?:file|document|page)\ (?:is|was|has\ been)\ (?:auto\w*[-\ ]?)?generated
      | auto(?:matically)?[-\ ]?generated(?:\ (?:by|from|file)\b|[^\w\n]+do\ not\b)
    )""",
    re.I | re.M | re.X,
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def is_personal(path: str) -> bool:
    return paths.covers(paths.PERSONAL_FILES, path)


def exists_for(ws: Workspace, path: str) -> bool:
    """Whether the repository has this path, as far as the caller may know."""
    if ws.caller.team_only and is_personal(path):
        return False
    return os.path.exists(ws.project.root / path)


class Tree(NamedTuple):
    db: Database
    id: int
    root: Path
    rules: Rules
    collections: tuple[Collection, ...] = ()
    team_only: bool = False
    waiting: int = 0  # new or changed documents that have not been read yet

    def collection_of(self, path: str) -> Collection | None:
        for collection in self.collections:
            if f"{path}/".startswith(collection.prefix):
                return collection
        return None

    def locate(self, path: str) -> tuple[Path, str]:
        """The folder that a path of the index lies in, and the path inside that folder."""
        collection = self.collection_of(path)
        if collection:
            return collection.folder, path[len(collection.prefix) :]
        return self.root, path

    def full_path(self, path: str) -> str:
        folder, inside = self.locate(path)
        return f"{folder}/{inside}"

    def exists(self, path: str) -> bool:
        if self.team_only and is_personal(path):
            return False
        folder, inside = self.locate(path)
        return os.path.exists(folder / inside) and is_inside(folder, folder / inside)

    def read(self, path: str) -> bytes:
        """Raises `Skipped` for what is no document."""
        return _read(*self.locate(path), self.rules.max_bytes)

    def visibility(self, path: str) -> str:
        """Where a document's text may go. Git shares the repository's with the team."""
        if self.collection_of(path) or is_personal(path):
            return "private"
        return "team"


class Skipped(Exception):
    """A file that the index does not hold. Its text says why."""


def _read(root: Path, path: str, max_bytes: int) -> bytes:
    full = os.path.normpath(f"{root}/{path}")
    if os.path.realpath(full) != full:
        # What a link points at may be ignored or secret. A document is read under its own name.
        inside = is_inside(root, Path(full))
        raise Skipped("a link" if inside else "a link that leaves the repository")
    try:
        info = os.stat(full)
        if not stat.S_ISREG(info.st_mode):
            raise Skipped("not a file")
        if info.st_size > max_bytes:
            raise Skipped(f"too large ({info.st_size:,} bytes, over documents.max_bytes)")
        with open(full, "rb") as file:
            return file.read(max_bytes)
    except OSError:
        raise Skipped("unreadable") from None


def content_key(path: str, data: bytes) -> str:
    """What a document's chunks are stored under. Its name picks the parser and is searchable."""
    name = path.rpartition("/")[2]
    if is_note(path):  # a note is never skipped as generated
        name += "/note"
    return hashlib.sha256(name.encode() + b"\0" + data).hexdigest()[:32]


def lines_of(path: str, data: bytes) -> tuple[list[str], tuple[str, ...]]:
    """The redacted lines, numbered as an editor numbers them, and the kinds of secret removed."""
    from pm_memory.redact.scrub import redact

    text = decode(data)
    if "\0" in text or len(_CONTROL.findall(text[:4096])) > 40:
        raise Skipped("binary")
    text = without_invisible(without_colour(unix_lines(text)))
    head = "" if is_note(path) else text[:2000]
    if _OWN_MARK.search(head) or is_compiled(text):
        raise Skipped(OWN)
    if _GENERATED.search("\n".join(head.split("\n")[:6])):
        raise Skipped("generated")
    redacted = redact(text.removesuffix("\n"), block=False, keep_lines=True)
    return redacted.text.split("\n"), redacted.kinds


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
