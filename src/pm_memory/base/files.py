"""Reading and writing files as people really save them, and keeping paths inside a folder."""

import codecs
import os
from pathlib import Path

from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import invalid

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str | None:
    """The text of a file in any common encoding, line endings untouched. None if it is binary."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    head = data[:4096]
    if b"\0" in head:
        # UTF-16 with no mark: mostly-Latin text has its zero bytes all on one side.
        even, odd = head[0::2].count(0), head[1::2].count(0)
        if max(even, odd) < len(head) // 4 or min(even, odd) > len(head) // 100:
            return None
        return data.decode("utf-16-be" if even > odd else "utf-16-le", "replace")
    for encoding in ("utf-8", "cp1252"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return data.decode("latin-1")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomic(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace a file whole or not at all. It keeps its permissions unless `mode` is given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.exists():
        mode = path.stat().st_mode & 0o777
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with open(os.open(temporary, flags, 0o666 if mode is None else mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            temporary.chmod(mode)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def is_inside(root: Path, path: Path) -> bool:
    """Whether `path` stays under `root` once links are followed. `root` must be resolved."""
    real = os.path.realpath(path)
    return real == str(root) or real.startswith(os.path.join(root, ""))


def contained(root: Path, relative: str) -> Path:
    """`root / relative`, refused if it is absolute or leaves `root` by `..` or a link."""
    parts = relative.replace("\\", "/").split("/")
    if "\0" in relative or os.path.isabs(relative) or ".." in parts:
        raise invalid(f"{safe_repr(relative)} must be a path inside the repository, without `..`.")
    if not is_inside(root, root / relative):
        raise invalid(f"{safe_repr(relative)} is a link that leaves the repository.")
    return root / relative
