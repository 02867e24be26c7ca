"""Asking git. The checked-out branch and commit come from its files; the rest from GitPython."""

import os
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from pm_memory.base.project import Project, read_git_file
from pm_memory.errors import PmError

# Set when pm runs inside a git hook or alias. They would point every command at that repository.
_INHERITED = (
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX GIT_NAMESPACE "
    "GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES"
).split()


class Output(NamedTuple):
    status: int
    out: bytes
    err: str


class Head(NamedTuple):
    branch: str | None
    commit: str | None


def run(
    folder: Path,
    *args: str,
    stdin: IO[bytes] | None = None,
    env: dict[str, str] | None = None,
    timeout: float | None = None,
) -> Output:
    """Run one git command. It never inherits standard input, which may be the MCP wire."""
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # else the import fails without git
    for name in _INHERITED:
        os.environ.pop(name, None)
    from git.cmd import Git
    from git.exc import GitCommandNotFound

    # A bare `Git` holds no handles and accepts any kind of worktree, unlike `Repo`.
    execute: Any = Git(folder).execute
    try:
        status, out, err = execute(
            ["git", "-c", "core.quotepath=off", *args],
            istream=stdin,
            env={"GIT_OPTIONAL_LOCKS": "0", **(env or {})},
            kill_after_timeout=None if os.name == "nt" else timeout,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
    except GitCommandNotFound:
        raise PmError("GIT_MISSING", "git is not on PATH. Install it and try again.") from None
    return Output(status, out, err)


def ask(folder: Path, *args: str) -> str | None:
    """A local command's output, or None if it fails or there is no git."""
    try:
        done = run(folder, *args)
    except PmError:
        return None
    return done.out.decode("utf-8", "replace").rstrip("\n") if done.status == 0 else None


def head(project: Project) -> Head:
    if not project.git_dir:
        return Head(None, None)
    value = read_git_file(project.git_dir / "HEAD")
    if not value.startswith("ref: "):
        return Head(None, value or None)
    if _uses_reftable(project):
        branch = ask(project.root, "symbolic-ref", "-q", "--short", "HEAD")
        return Head(branch, ask(project.root, "rev-parse", "-q", "--verify", "HEAD"))
    ref = value.removeprefix("ref: ")
    return Head(ref.removeprefix("refs/heads/"), read_ref(project, ref))


def read_ref(project: Project, ref: str) -> str | None:
    """What a full ref name points at, or None if it does not exist."""
    if not project.common_dir or ".." in ref or "\\" in ref:
        return None
    if _uses_reftable(project):
        return ask(project.root, "rev-parse", "-q", "--verify", ref)
    if value := read_git_file(project.common_dir / ref):
        return value
    packed = read_git_file(project.common_dir / "packed-refs") + "\n"
    end = packed.find(f" {ref}\n")
    return packed[packed.rfind("\n", 0, end) + 1 : end] if end > 0 else None


def _uses_reftable(project: Project) -> bool:
    return project.common_dir is not None and (project.common_dir / "reftable").is_dir()


@cache
def author(folder: Path) -> str:
    """The name that teammates see beside this person's memories."""
    name = os.environ.get("GIT_AUTHOR_NAME") or ask(folder, "config", "user.name")
    return name or os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"
