"""Reading and writing files as people really save them, and keeping paths inside a folder."""

import os
from pathlib import Path

from pm_memory.errors import invalid
from pm_memory.redact.safe_text import safe_repr

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "cp1252", "latin-1"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)


def decode(data: bytes) -> str:
    """The text of a file that a person saved, line endings untouched."""
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, prefer_superset=True
    )
    return data.decode(found["encoding"] or "utf-8", "replace")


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


def remove_tree(path: Path) -> None:
    import shutil  # slow to load, and hooks seldom need it

    if os.name == "nt":  # which will not delete git's read-only objects
        for file in path.rglob("*"):
            file.chmod(0o700)
    if path.exists():
        shutil.rmtree(path)


def size_of(path: str | Path) -> int:
    """0 if there is no such file."""
    try:
        return os.path.getsize(path)
    except (FileNotFoundError, NotADirectoryError):
        return 0


def stamp_of(path: str | Path) -> tuple[int, ...] | None:
    """Something that changes whenever the file does. None if it is not there."""
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return None
    return info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino
