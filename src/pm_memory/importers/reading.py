"""The one place where an imported file becomes text, however it was saved."""

from collections.abc import Iterator
from pathlib import Path

from pm_memory.base.files import decode, unix_lines
from pm_memory.errors import PmError, invalid
from pm_memory.redact.safe_text import safe_repr
from pm_memory.text.visible import without_colour

MAX_BYTES = 200_000_000
# Byte-order marks of joined files, and the end-of-file mark of DOS tools.
_STRAY = {0xFEFF: None, 0x1A: None}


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
    text = decode(path.read_bytes())
    if text is None:
        raise invalid(f"{safe_repr(path.name)} is binary. Unpack it, or save it as text.")
    return without_colour(unix_lines(text).translate(_STRAY))


def read_lines(path: Path) -> Iterator[str]:
    return iter(read_text(path).split("\n"))
