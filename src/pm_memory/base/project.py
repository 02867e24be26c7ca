"""Where a project's store lives. Reads git's files directly, so hooks start no process."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pm_memory.base.files import is_inside
from pm_memory.errors import PmError, invalid

FOLDER = ".memory"
COMMAND_WORDS = "memory.db-commands"  # so named that whatever ignores the databases ignores it


class Project(NamedTuple):
    root: Path  # the caller's own working tree
    main: Path  # the folder that holds the one `.memory/` of the repository
    git_dir: Path | None = None  # this worktree's
    common_dir: Path | None = None  # shared by all worktrees
    # Its `.git` file points at nothing, as in a worktree that is mounted without its repository.
    lacks_git_folder: bool = False
    store_is_stashed: bool = False  # see `store.folder.located`

    @property
    def store_dir(self) -> Path:
        if self.store_is_stashed:
            return self.private_dir / "while-stashed"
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
    def sync_lock(self) -> Path:
        return self.private_dir / "sync.lock"

    @property
    def fetched_dir(self) -> Path:
        """What sync has fetched through git, which is only a cache."""
        return self.private_dir / "fetched"

    @property
    def off_switch(self) -> Path:
        """A file that exists while pm is to do nothing in this clone."""
        return self.private_dir / "off"

    @property
    def command_words(self) -> Path:
        """A shell line needs checking only if it has a word from this file, or there is no file."""
        return self.store_dir / COMMAND_WORDS

    @property
    def has_folder(self) -> bool:
        """Whether it has a `.memory/`, or had one that `git clean` removed and pm can restore."""
        return self.store_dir.is_dir() or (self.root / FOLDER).is_dir() or self.mirror.is_file()

    def require_initialised(self) -> None:
        if not self.has_folder:
            self.require_git_folder()
            raise PmError("NOT_INITIALISED", "this project has no memory yet. Run `pm init` in it.")
        self.require_contained()

    def require_contained(self) -> None:
        if not is_inside(self.main, self.main / FOLDER):
            raise invalid(f"{FOLDER} is a link that leaves the repository. Remove the link.")
        if self.lacks_git_folder and not (self.store_dir / "memory.db").is_file():
            self.require_git_folder()  # a store that is there already can be read and exported

    def require_git_folder(self) -> None:
        """What was saved here would go to a second store, and vanish once git is back."""
        if self.lacks_git_folder:
            raise PmError(
                "GIT_FOLDER_MISSING",
                "this worktree's git folder is out of reach, and so is the project's memory. "
                "Mount the main repository at the path that the `.git` file names, or run "
                "`git worktree repair` if it has moved.",
            )


def home() -> Path:
    """Personal settings and the global store."""
    return _user_folder("PM_HOME", "user_data_path")


def global_file(name: str) -> Path:
    """A file of the global store, which holds a person's memories for every project."""
    return home() / "global" / name


def cache_dir() -> Path:
    return _user_folder("PM_CACHE_DIR", "user_cache_path")


def _user_folder(variable: str, default: str) -> Path:
    if os.environ.get(variable):
        return Path(os.environ[variable]).expanduser().absolute()
    import platformdirs

    return Path(getattr(platformdirs, default)("pm-memory", appauthor=False))


def find_project(start: str | Path | None = None) -> Project:
    """The project that `start` (default: the working folder) is in, initialised or not."""
    if "\0" in str(start) or not os.path.isdir(os.path.expanduser(start or ".")):
        raise PmError("NOT_FOUND", "that project path is not a folder.")
    origin = Path(os.path.realpath(os.path.expanduser(start or ".")))
    with_settings = None
    for folder in (origin, *origin.parents):
        git_dir = folder / ".git"
        if git_dir.is_file():
            pointer = read_git_file(git_dir)
            git_dir = (folder / pointer.removeprefix("gitdir:").strip()).resolve()
            if pointer.startswith("gitdir:") and not (git_dir / "HEAD").is_file():
                return Project(folder, folder, lacks_git_folder=True)
        if (git_dir / "HEAD").is_file():
            return _repository(folder, git_dir)
        if (folder / FOLDER / "memory.db").is_file():
            return Project(folder, folder)
        if with_settings is None and (folder / FOLDER / "config.toml").is_file():
            with_settings = folder
    root = with_settings or origin
    return Project(root, root)


def _repository(root: Path, git_dir: Path) -> Project:
    pointer = read_git_file(git_dir / "commondir")
    if not pointer and git_dir == root / ".git":
        return Project(root, root, git_dir, git_dir)
    common = (git_dir / pointer).resolve() if pointer else git_dir
    return Project(root, _main_checkout(common), git_dir, common)


def _main_checkout(common: Path) -> Path:
    config = read_git_file(common / "config")
    submodule = re.search(r"^\s*worktree\s*=\s*(.+)$", config, re.M)
    if submodule:
        return (common / submodule[1].strip().strip('"')).resolve()
    if common.name == ".git" and not re.search(r"^\s*bare\s*=\s*true", config, re.M):
        return common.parent
    # A bare clone, or a git directory kept apart: no checkout is known to all worktrees.
    return common


def linked_worktrees(project: Project) -> list[Path]:
    pointers = sorted(project.common_dir.glob("worktrees/*/gitdir")) if project.common_dir else []
    git_files = ((pointer.parent, read_git_file(pointer)) for pointer in pointers)
    return [(folder / git_file).resolve().parent for folder, git_file in git_files if git_file]


def read_git_file(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (OSError, ValueError):
        return ""
