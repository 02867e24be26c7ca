"""Where a project's store lives. Reads git's files directly, so hooks start no process."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pm_memory.base.files import is_inside
from pm_memory.errors import PmError, invalid

FOLDER = ".memory"


class Project(NamedTuple):
    root: Path  # the caller's own working tree
    main: Path  # the folder that holds the one `.memory/` of the repository
    git_dir: Path | None = None  # this worktree's
    common_dir: Path | None = None  # shared by all worktrees

    @property
    def store_dir(self) -> Path:
        return self.main / FOLDER

    @property
    def private_dir(self) -> Path:
        """For this clone's personal state: a place that no commit can write to."""
        if self.common_dir:
            return self.common_dir / "pm"
        import hashlib

        return home() / "projects" / hashlib.sha256(os.fsencode(self.main)).hexdigest()[:16]

    @property
    def mirror(self) -> Path:
        """The copy of the log, out of reach of `git clean` where there is a git directory."""
        return (self.private_dir if self.common_dir else self.store_dir) / "log.jsonl"

    @property
    def has_folder(self) -> bool:
        return self.store_dir.is_dir() or (self.root / FOLDER).is_dir()

    def require_initialised(self) -> None:
        if not (self.has_folder or self.mirror.is_file()):
            raise PmError("NOT_INITIALISED", "this project has no memory yet. Run `pm init` in it.")
        self.require_contained()

    def require_contained(self) -> None:
        if not is_inside(self.main, self.store_dir):
            raise invalid(f"{FOLDER} is a link that leaves the repository. Remove the link.")


def home() -> Path:
    """Personal settings and the global store."""
    if value := os.environ.get("PM_HOME"):
        return Path(value).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("pm-memory", appauthor=False)


def cache_dir() -> Path:
    if value := os.environ.get("PM_CACHE_DIR"):
        return Path(value).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("pm-memory", appauthor=False)


def find_project(start: str | Path | None = None) -> Project:
    """The project that `start` (default: the working folder) is in, initialised or not."""
    if "\0" in str(start) or not os.path.isdir(os.path.expanduser(start or ".")):
        raise PmError("NOT_FOUND", "that project path is not a folder.")
    origin = Path(os.path.realpath(os.path.expanduser(start or ".")))
    marked = None
    for folder in (origin, *origin.parents):
        if git_dir := _git_dir(folder):
            return _repository(folder, git_dir)
        if (folder / FOLDER / "memory.db").is_file():
            return Project(folder, folder)
        if marked is None and (folder / FOLDER / "config.toml").is_file():
            marked = folder
    return Project(marked or origin, marked or origin)


def _git_dir(folder: Path) -> Path | None:
    entry = folder / ".git"
    if entry.is_file():
        entry = (folder / read_git_file(entry).removeprefix("gitdir:").strip()).resolve()
    return entry if (entry / "HEAD").is_file() else None


def _repository(root: Path, git_dir: Path) -> Project:
    pointer = read_git_file(git_dir / "commondir")
    common = (git_dir / pointer).resolve() if pointer else git_dir
    if not pointer and git_dir == root / ".git":
        return Project(root, root, git_dir, common)
    config = read_git_file(common / "config")
    if checkout := re.search(r"^\s*worktree\s*=\s*(.+)$", config, re.M):  # a submodule
        main = (common / checkout[1].strip().strip('"')).resolve()
    elif common.name == ".git" and not re.search(r"^\s*bare\s*=\s*true", config, re.M):
        main = common.parent
    else:  # a bare clone, or a git directory kept apart: no checkout is known to all worktrees
        main = common
    return Project(root, main, git_dir, common)


def read_git_file(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (OSError, ValueError):
        return ""
