"""The other ways in which Windows and macOS let a path be spelled."""

import os
import re
import sys
from pathlib import Path

ON_WINDOWS = os.name == "nt"
# Their usual file systems take `Src/App.py` and `src/app.py` for one file.
IGNORES_CASE = ON_WINDOWS or sys.platform == "darwin"


def native(path: str) -> str:
    """On Windows, Git Bash's `/c/work` and Cygwin's `/cygdrive/c/work` as `C:/work`."""
    drive = ON_WINDOWS and re.match(r"(?:/cygdrive)?/([A-Za-z]):?(?:/|$)", path)
    return f"{drive[1].upper()}:/{path[drive.end() :]}" if drive else path


def relative_to(root: Path, path: Path) -> Path | None:
    """`path` from `root` on, spelled as the files are on disk. None if it lies elsewhere."""
    if not IGNORES_CASE:
        return path.relative_to(root) if path.is_relative_to(root) else None
    depth = len(root.parts)
    if list(map(_folded, path.parts[:depth])) != list(map(_folded, root.parts)):
        return None
    folder = root
    for part in path.parts[depth:]:
        folder /= _name_on_disk(folder, part)
    return folder.relative_to(root)


def _name_on_disk(folder: Path, name: str) -> str:
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return name
    if name in names:
        return name
    wanted = _folded(name)
    return next((other for other in names if _folded(other) == wanted), name)


def _folded(name: str) -> str:
    import unicodedata

    return unicodedata.normalize("NFC", name).casefold()
