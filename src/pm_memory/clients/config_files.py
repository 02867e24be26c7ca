"""Reading a client's files without following a link out of the repository."""

import os
from pathlib import Path

from pm_memory.base.files import is_inside
from pm_memory.clients.config_text import Unusable, decode


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links


def leaves(path: Path, within: Path | None) -> bool:
    """Whether a link leads out of the working tree, or into `.git`, whose files run commands."""
    if within is None:
        return False
    if not is_inside(within, path):
        return True
    parts = real_path(path).relative_to(within).parts
    return ".git" in (part.lower() for part in parts)


def peek(path: Path, within: Path | None) -> str:
    """A file's text, or "" if pm may not or cannot read it."""
    try:
        if leaves(path, within) or not path.is_file():
            return ""
        return decode(path.read_bytes())
    except (OSError, Unusable):
        return ""
