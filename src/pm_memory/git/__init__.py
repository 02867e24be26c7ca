"""The only part of pm that knows git.

`refs` reads git's files, `Repo` asks what a hook may need to know, `commits` reads history and
diffs with GitPython, and `remote` reaches remotes. The last two load only where they are used.
"""

from pathlib import Path

from pm_memory.git import runner
from pm_memory.git.refs import Head, author, head, is_large, worktree_name
from pm_memory.git.repo import Patch, Repo, init, may_be_ignored, problem, require_working
from pm_memory.git.runner import NETWORK_SECONDS, GitError, Output, run, time_limit

__all__ = [
    "NETWORK_SECONDS",
    "GitError",
    "Head",
    "Output",
    "Patch",
    "Repo",
    "author",
    "head",
    "init",
    "is_large",
    "may_be_ignored",
    "problem",
    "require_working",
    "run",
    "time_limit",
    "worktree_name",
]


def read_bytes(folder: Path, *args: str) -> bytes:
    return runner.read(folder, *args)


def read(folder: Path, *args: str) -> str:
    return runner.read(folder, *args).decode("utf-8", "replace").rstrip("\n")


def test(folder: Path, *args: str) -> bool:
    return runner.lookup(folder, *args) is not None


def ask(folder: Path, *args: str) -> str | None:
    try:
        return read(folder, *args)
    except GitError:
        return None
