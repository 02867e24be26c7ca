"""The repository-relative paths and globs that memories name, however a system spells them."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from pm_memory.base.files import contained
from pm_memory.base.project import Project
from pm_memory.errors import invalid
from pm_memory.redact.safe_text import safe_repr

_WILDCARD = re.compile(r"[*?]|\{[^{}/]*,")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
# A line or a range of lines after a path: `a.py:10-20` or `a.py#L10`.
_LINES = re.compile(r"(?<=[^:/\d])(?::\d{1,7}(?:[-:]\d{1,7})?|#L\d{1,7}(?:-L?\d{1,7})?)$")
_MAX_PATH = 1024
# Control characters, and the lone surrogates that stand for no byte of a file's name.
_NOT_IN_A_NAME = r"[\x00-\x1f\ud800-\udc7f\udd00-\udfff]"
PERSONAL_FILES = "*.local.*"  # such as CLAUDE.local.md, even where git does not ignore it
_MAX_OPTIONS = 64


def is_glob(pattern: str) -> bool:
    return bool(_WILDCARD.search(pattern))


def fixed_prefix(pattern: str) -> str:
    """The leading folders of a glob that hold no wildcard; a plain path whole."""
    wildcard = _WILDCARD.search(pattern)
    return pattern[: wildcard.start()].rpartition("/")[0] if wildcard else pattern


def prefixes(path: str) -> list[str]:
    """Every `fixed_prefix` that a pattern covering `path` can have."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts) + 1)]


def covers(pattern: str, path: str) -> bool:
    """Whether `pattern` names `path`, a folder above it, or a glob that matches either.

    Square brackets are literal, as in `app/[id]/page.tsx`. `*.sql` matches at any depth.
    """
    if not is_glob(pattern):
        return path == pattern or path.startswith(pattern + "/")
    return any(_glob_covers(option, path.split("/")) for option in _expand(pattern))


def _expand(pattern: str) -> list[str]:
    """`a.{js,ts}` as `a.js` and `a.ts`, up to a limit."""
    options = [pattern]
    while len(options) < _MAX_OPTIONS:
        braces = _BRACES.search(options[0])
        if braces is None:
            break
        first = options.pop(0)
        before, after = first[: braces.start()], first[braces.end() :]
        options += [before + choice + after for choice in braces[1].split(",")]
    return options


def _glob_covers(pattern: str, parts: list[str]) -> bool:
    segments = pattern.replace("[", "[[]").split("/")
    if len(segments) == 1:
        segments.insert(0, "**")
    reached = {0}  # how many parts of the path the segments so far can have used
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], segment)}
        if not reached:
            return False
    return True


def within(project: Project, path: str) -> str | None:
    """An absolute path as a repository-relative one ("." for the root), or None if outside."""
    path = native(path)
    for spelling in (os.path.normpath(path), os.path.realpath(path)):
        for root in (project.root, project.main):
            inside = relative_to(root, Path(spelling))
            if inside is not None:
                return inside.as_posix()
    return None


def all_within(project: Project, cwd: str, given: Iterable[str]) -> list[str]:
    """Those of a tool call's paths that lie in the repository, relative to its root."""
    usable = (native(path) for path in given if "\0" not in path)
    absolute = (os.path.join(cwd or project.root, path) for path in usable)
    return [path for path in (within(project, path) for path in absolute) if path]


def relative(project: Project, cwd: Path, given: str) -> str:
    """A caller's path or glob as it is stored. One that leaves the repository is refused."""
    path = native(_LINES.sub("", given.strip().replace("\\", "/")))
    if len(path) > _MAX_PATH or re.search(_NOT_IN_A_NAME, path):
        raise invalid(f"{safe_repr(given)} is not a usable path.")
    if os.path.isabs(path) or re.match(r"~/|[A-Za-z]:/", path):
        inside = within(project, path) if os.path.isabs(path) else None
        if inside is None:
            raise invalid(f"{safe_repr(given)} is outside the repository. Give a path inside it.")
        path = inside
    elif cwd != project.root:  # a path is the subfolder's if it says so or exists only there
        here, there = (os.path.exists(start / fixed_prefix(path)) for start in (cwd, project.root))
        if here and (path.startswith(("./", "../")) or not there):
            path = within(project, str(cwd / path)) or path
    path = "/".join(part for part in path.split("/") if part not in ("", "."))
    contained(project.root, path)
    if path and IGNORES_CASE:
        path = within(project, str(project.root / path)) or path
    return path or "**"


def looks_like_path(root: Path, text: str) -> bool:
    """Tells `src/db/**` and `config.py` from plain words such as `CI/CD` or `all handlers`."""
    if not text or len(text) > _MAX_PATH or "://" in text or "\0" in text:
        return False
    if os.path.lexists(root / text):
        return True
    if re.search(r"\s", text):
        return False
    folder = "/" in text and not text.isupper()
    return folder or is_glob(text) or bool(re.search(r"\w\.[a-z]\w{0,4}$", _LINES.sub("", text)))


def separated(root: Path, given: list[str]) -> list[str]:
    """`given`, with an item such as `a.py, b.py` as the two paths that it means."""
    found = []
    for text in given:
        pieces = re.split(r", *", text)
        is_list = len(pieces) > 1 and "{" not in text and not os.path.lexists(root / text)
        if is_list and all(looks_like_path(root, piece) for piece in pieces):
            found += pieces
        else:
            found.append(text)
    return found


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
        names = []
        with suppress(OSError, ValueError):
            names = os.listdir(folder)
        alike = (name for name in names if _folded(name) == _folded(part))
        folder /= part if part in names else next(alike, part)
    return folder.relative_to(root)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
