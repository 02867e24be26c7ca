"""Branches, reflogs and the kind of clone, from git's own files, so that no process starts.

The reftable format is binary, so there git is asked. What it cannot say then counts as absent.
"""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pm_memory.base.files import stamp_of
from pm_memory.base.project import Project, read_git_file
from pm_memory.git.runner import GitError, lookup

_LARGE_INDEX = 1_000_000  # bytes
_TRUNKS = ("main", "master", "trunk")
_authors: dict[Path, str] = {}


class Head(NamedTuple):
    branch: str | None
    commit: str | None


class Move(NamedTuple):
    """One line of a reflog."""

    commit: str
    time: int
    message: str


def head(project: Project) -> Head:
    value = _read(project, "HEAD")
    if not value.startswith("ref: "):
        return Head(None, value or None)
    ref = value.removeprefix("ref: ")
    return Head(ref.removeprefix("refs/heads/"), _read(project, ref) or None)


def tips(project: Project, branch: str) -> list[str]:
    """Where a branch stands here and at `origin`. Empty once it is deleted."""
    found = (_read(project, f"refs/{place}/{branch}") for place in ("heads", "remotes/origin"))
    return list(dict.fromkeys(tip for tip in found if re.fullmatch("[0-9a-f]+", tip)))


def trunk_names(project: Project) -> tuple[str, ...]:
    """The default branch of `origin`, then the usual names for one."""
    default = _read(project, "refs/remotes/origin/HEAD")
    if default.startswith("ref: refs/remotes/origin/"):
        return default.removeprefix("ref: refs/remotes/origin/"), *_TRUNKS
    return _TRUNKS


def trunk_tips(project: Project) -> list[str]:
    """The tips of the first trunk that this clone has."""
    return next(filter(None, (tips(project, name) for name in trunk_names(project))), [])


def branch_reflog(project: Project, branch: str) -> list[Move]:
    """Oldest first."""
    return _reflog(project, f"refs/heads/{branch}", f"logs/refs/heads/{branch}")


def head_reflogs(project: Project) -> list[list[Move]]:
    """That of each worktree. They outlast the branches that were checked out there."""
    linked = project.common_dir.glob("worktrees/*") if project.common_dir else ()
    places = [f"worktrees/{folder.name}" for folder in linked]
    return [
        _reflog(project, "main-worktree/HEAD", "logs/HEAD"),
        *(_reflog(project, f"{place}/HEAD", f"{place}/logs/HEAD") for place in places),
    ]


def fetches_one_branch(project: Project) -> bool:
    refspecs = _settings(project, "fetch")
    return bool(refspecs) and not any("*" in refspec for refspec in refspecs)


def has_remote(project: Project) -> bool:
    return bool(_settings(project, "fetch"))


def is_partial(project: Project) -> bool:
    """Whether it was cloned without some objects, such as the earlier versions of its files."""
    return "true" in _settings(project, "promisor")


def _settings(project: Project, name: str) -> list[str]:
    config = read_git_file(project.common_dir / "config") if project.common_dir else ""
    return re.findall(rf"^\s*{name}\s*=\s*(\S*)", config, re.M)


def index_stamp(project: Project) -> tuple[int, ...]:
    """The size and time of the list of tracked files."""
    stamp = stamp_of(project.git_dir / "index") if project.git_dir else None
    return stamp[:2] if stamp else (0, 0)


def is_large(project: Project) -> bool:
    """Whether it has over about 10,000 files, so that looking at each is too slow for a hook."""
    return index_stamp(project)[0] > _LARGE_INDEX


def worktree_name(project: Project) -> str:
    """git's own name for this worktree, which is no host path. The main one is "."."""
    git_dir = project.git_dir
    return git_dir.name if git_dir and git_dir != project.common_dir else "."


def author(folder: Path) -> str:
    """The name that teammates see beside this person's memories."""
    name = os.environ.get("GIT_AUTHOR_NAME")
    if not name and folder not in _authors:
        with suppress(GitError):
            _authors[folder] = lookup(folder, "config", "user.name") or ""
    name = name or _authors.get(folder)
    return name or os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"


def _read(project: Project, ref: str) -> str:
    """A commit's id, `ref: ` and another ref's name, or nothing."""
    folder = project.git_dir if ref == "HEAD" else project.common_dir
    if not folder or not _is_safe(ref):
        return ""
    tables = read_git_file(folder / "reftable/tables.list")
    if tables:
        with suppress(GitError):
            return _ask_reftable(project.root, ref, tables)
        return ""
    loose = read_git_file(folder / ref)
    if loose:
        return loose
    packed = read_git_file(folder / "packed-refs") + "\n"
    end = packed.find(f" {ref}\n")
    return packed[packed.rfind("\n", 0, end) + 1 : end] if end >= 0 else ""


@lru_cache(maxsize=256)
def _ask_reftable(root: Path, ref: str, tables: str) -> str:
    """`tables` changes with every ref, and is only part of the cache's key."""
    target = lookup(root, "symbolic-ref", "-q", ref) if ref.endswith("HEAD") else None
    if target:
        return f"ref: {target}"
    return lookup(root, "rev-parse", "-q", "--verify", ref) or ""


def _reflog(project: Project, ref: str, file: str) -> list[Move]:
    if not project.common_dir or not _is_safe(ref):
        return []
    found = []
    if (project.common_dir / "reftable").is_dir():
        with suppress(GitError):
            options = ("-g", "--no-show-signature", "--date=unix", "--format=%H %gd%x09%gs")
            log = lookup(project.root, "log", *options, ref, "--") or ""
            found = re.findall(r"^(\w+) \S*\{(\d+)\}\t(.*)", log, re.M)[::-1]
    else:
        log = read_git_file(project.common_dir / file)
        found = re.findall(r"^\w+ (\w+) [^\t\n]* (\d+) [-+]\d+\t?(.*)", log, re.M)
    return [Move(commit, int(time), message) for commit, time, message in found]


def _is_safe(ref: str) -> bool:
    """A branch's name may come from a teammate's memory."""
    return ".." not in ref and "\\" not in ref
