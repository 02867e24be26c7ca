"""Reading one document from the working tree, as redacted lines."""

import hashlib
import os
import re
import stat
from pathlib import Path

from pm_memory.base.files import decode, is_inside, unix_lines
from pm_memory.documents.rules import is_note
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


class Skipped(Exception):
    """A file that the index does not hold. Its text says why."""


def read(root: Path, path: str, max_bytes: int) -> bytes:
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


def key(path: str, data: bytes) -> str:
    """What a document's chunks are stored under. Its name picks the parser and is searchable."""
    name = path.rpartition("/")[2]
    if is_note(path):  # a note is never skipped as generated
        name += "/note"
    return hashlib.sha256(name.encode() + b"\0" + data).hexdigest()[:32]


def lines(path: str, data: bytes) -> tuple[list[str], tuple[str, ...]]:
    """The redacted lines, numbered as an editor numbers them, and the kinds of secret removed."""
    from pm_memory.redact.scrub import redact

    text = decode(data)
    if text is None or "\0" in text or len(_CONTROL.findall(text[:4096])) > 40:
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
