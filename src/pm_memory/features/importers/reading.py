"""The one place where an imported file becomes text, however it was saved."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from pm_memory.base.files import decode, unix_lines
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import PmError, invalid

MAX_BYTES = 200_000_000
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Byte-order marks of joined files, and the end-of-file mark of DOS tools.
_STRAY = {0xFEFF: None, 0x1A: None}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # pasted from a terminal


def check_readable(path: Path) -> None:
    if not path.exists():
        raise PmError(
            "NOT_FOUND", f"there is no file {safe_repr(path.name)} there. Check the path."
        )
    if not path.is_file():
        raise invalid(f"{safe_repr(path.name)} is not a regular file. Save it as one first.")
    if path.stat().st_size > MAX_BYTES:
        raise PmError("TOO_LARGE", f"{safe_repr(path.name)} is over 200 MB. Split it first.")


def read_text(path: Path) -> str:
    check_readable(path)
    if (text := decode(path.read_bytes())) is None:
        raise invalid(f"{safe_repr(path.name)} is binary. Unpack it, or save it as text.")
    return _COLOUR.sub("", unix_lines(text).translate(_STRAY))


def read_lines(path: Path) -> Iterator[str]:
    """A file's lines, without holding all of it where its encoding allows."""
    check_readable(path)
    with path.open("rb") as file:
        head = file.read(4096)
    if b"\0" in head or head.startswith(_WIDE_MARKS):
        yield from read_text(path).split("\n")
        return
    # Latin-1 keeps every byte, so Python finds the line endings and each line is decoded alone.
    with path.open(encoding="latin-1") as lines:
        for line in lines:
            text = decode(line.rstrip("\n").encode("latin-1"))
            yield "\0" if text is None else text.strip("\ufeff\x1a")
