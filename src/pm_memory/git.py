"""Asking git. The checked-out branch and commit come from its files; the rest from its command.

A failure is not an answer. `read` and `test` raise `GitError`, so that a caller cannot take
"git would not run" for "no". Every command has a deadline, and only those that exist to reach a
remote may use the network.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from pm_memory.base.project import Project, read_git_file
from pm_memory.errors import PmError

if TYPE_CHECKING:
    from subprocess import Popen

_LARGE_INDEX = 1_000_000  # bytes
LOCAL_SECONDS = 60
NETWORK_SECONDS = 1800
_NETWORK_COMMANDS = ("fetch", "push", "ls-remote")
# Set when pm runs inside a git hook or alias. They would point every command at that repository.
_INHERITED = (
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX GIT_NAMESPACE "
    "GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES"
).split()
# A partial clone fetches missing objects on demand. Newer gits know the first variable; the
# second stops older ones, because it allows no protocol that exists.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}

_deadline: ContextVar[float] = ContextVar("git deadline", default=float("inf"))
_authors: dict[Path, str] = {}


class GitError(PmError):
    """Git gave no answer. Nothing may be concluded from that, and nothing cached."""


class Output(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def text(self) -> str:
        return self.out.decode("utf-8", "replace").rstrip("\n")


class Head(NamedTuple):
    branch: str | None
    commit: str | None


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """All git commands inside the block share this much time."""
    token = _deadline.set(min(_deadline.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


def read(folder: Path, *args: str, stdin: bytes | None = None) -> str:
    """The output of a command that must succeed."""
    return read_bytes(folder, *args, stdin=stdin).decode("utf-8", "replace").rstrip("\n")


def read_bytes(folder: Path, *args: str, stdin: bytes | None = None) -> bytes:
    done = run(folder, *args, stdin=stdin)
    if done.status != 0:
        raise _failure(args, done)
    return done.out


def lookup(folder: Path, *args: str) -> str | None:
    """The output of a command that says "there is none" by exiting with 1, or None if it does."""
    done = run(folder, *args)
    if done.status == 0:
        return done.text
    if done.status == 1:
        return None
    raise _failure(args, done)


def test(folder: Path, *args: str) -> bool:
    """The answer of a command that exits with 0 for yes and 1 for no."""
    return lookup(folder, *args) is not None


def ask(folder: Path, *args: str) -> str | None:
    """For what is only nice to know: the output, or None. None means "unknown", never "no"."""
    try:
        return read(folder, *args)
    except GitError:
        return None


def is_large(project: Project) -> bool:
    """Whether it has over about 10,000 files, so that looking at each is too slow for a hook."""
    try:
        return bool(project.git_dir and os.path.getsize(project.git_dir / "index") > _LARGE_INDEX)
    except OSError:
        return False


def require_working(project: Project) -> None:
    """Raise `GitError`, with the cause and its remedy, if git cannot read this repository."""
    if project.git_dir:
        read(project.root, "rev-parse", "--git-dir")


def problem(project: Project) -> GitError | None:
    try:
        require_working(project)
    except GitError as error:
        return error
    return None


def may_be_ignored(project: Project, path: str) -> bool:
    """Whether git ignores a file. When git cannot say, the safe answer is that it does."""
    if not project.git_dir:
        return False
    try:
        return test(project.root, "check-ignore", "-q", "--", path)
    except GitError:
        return True


def run(
    folder: Path,
    *args: str,
    stdin: bytes | IO[bytes] | None = None,
    env: dict[str, str] | None = None,
    timeout: float | None = None,
) -> Output:
    """Run one git command. It never inherits standard input, which may be the MCP wire."""
    import subprocess

    networked = _command(args) in _NETWORK_COMMANDS
    if timeout is None:
        timeout = NETWORK_SECONDS if networked else LOCAL_SECONDS
    timeout = min(timeout, _deadline.get() - time.monotonic())
    if timeout <= 0:
        raise _too_slow(args)
    environment = _environment(networked) | (env or {})
    # A password prompt needs the terminal, which a process in a session of its own cannot open.
    may_prompt = networked and environment.get("GIT_TERMINAL_PROMPT") != "0"
    source: int | IO[bytes]
    if isinstance(stdin, bytes):
        feed, source = stdin, subprocess.PIPE
    else:
        feed, source = None, stdin or subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            [_program(), "-c", "core.quotepath=off", *args],
            cwd=folder,
            env=environment,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=not may_prompt,
            creationflags=0 if may_prompt else getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, ValueError) as error:
        if isinstance(error, FileNotFoundError) and os.path.isdir(folder):
            raise _missing() from None
        raise GitError("GIT_FAILED", f"git could not start ({type(error).__name__}).") from None
    try:
        out, err = process.communicate(feed, timeout)
    except BaseException as error:
        _stop(process)
        if isinstance(error, subprocess.TimeoutExpired):
            raise _too_slow(args) from None
        raise
    return Output(process.returncode, out, err.decode("utf-8", "replace").rstrip("\n"))


def _environment(networked: bool) -> dict[str, str]:
    """A copy: pm may be a library inside a program that needs its own variables."""
    environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", "LANGUAGE": "C"}
    if not networked:
        environment |= _OFFLINE
    return environment


def _program() -> str:
    if sys.platform != "win32":
        return "git"
    # Windows would look in the working folder first, where a commit could have put a git.exe.
    for folder in filter(os.path.isabs, os.get_exec_path()):
        program = os.path.join(folder, "git.exe")
        if os.path.isfile(program):
            return program
    raise _missing()


def _stop(process: "Popen[bytes]") -> None:
    """End git and what it started, without reading on: a helper may hold its pipes open."""
    import signal
    import subprocess

    if sys.platform == "win32":
        taskkill = os.path.expandvars(r"%SystemRoot%\System32\taskkill.exe")
        with suppress(OSError, subprocess.TimeoutExpired):
            tree = [taskkill, "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(tree, stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
    else:
        with suppress(OSError):  # there is no such group if it shares our terminal
            os.killpg(process.pid, signal.SIGKILL)
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            with suppress(OSError):
                pipe.close()
    process.kill()
    process.wait()


def _command(args: tuple[str, ...]) -> str:
    """The subcommand, after git's own options."""
    return next((arg for arg in args if not arg.startswith("-") and "=" not in arg), "")


def _missing() -> GitError:
    return GitError("GIT_MISSING", "git is not on PATH. Install it and try again.")


def _too_slow(args: tuple[str, ...]) -> GitError:
    return GitError("GIT_TIMEOUT", f"`git {_command(args)}` took too long, and was stopped.")


def _failure(args: tuple[str, ...], done: Output) -> GitError:
    """Git's own message is left out, because it can quote stored text or an address."""
    if "safe.directory" in done.err:  # the setting's name is the only sign that git gives
        return GitError(
            "GIT_DISTRUSTED",
            "git refuses this repository, because another user owns its folder. If you trust it, "
            'run `git config --global --add safe.directory "$PWD"` at its top.',
        )
    return GitError(
        "GIT_FAILED",
        f"`git {_command(args)}` exited with {done.status}. Run `git status` here to see why. "
        "A partial clone may lack the objects, which pm never fetches.",
    )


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


def worktree_name(project: Project) -> str:
    """git's own name for this worktree, which is no host path. The main one is "."."""
    if project.git_dir and project.git_dir != project.common_dir:
        return project.git_dir.name
    return "."


def read_ref(project: Project, ref: str) -> str | None:
    """What a full ref name points at, or None if it does not exist."""
    if not project.common_dir or ".." in ref or "\\" in ref:
        return None
    if _uses_reftable(project):
        return ask(project.root, "rev-parse", "-q", "--verify", ref)
    loose = read_git_file(project.common_dir / ref)
    if loose:
        return loose
    packed = read_git_file(project.common_dir / "packed-refs") + "\n"
    end = packed.find(f" {ref}\n")
    if end < 0:
        return None
    return packed[packed.rfind("\n", 0, end) + 1 : end]


def _uses_reftable(project: Project) -> bool:
    return project.common_dir is not None and (project.common_dir / "reftable").is_dir()


def author(folder: Path) -> str:
    """The name that teammates see beside this person's memories."""
    name = os.environ.get("GIT_AUTHOR_NAME")
    if not name and folder not in _authors:
        with suppress(GitError):
            _authors[folder] = lookup(folder, "config", "user.name") or ""
    name = name or _authors.get(folder)
    return name or os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"
