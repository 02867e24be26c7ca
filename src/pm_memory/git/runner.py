"""Running git, with a deadline.

GitPython takes longer to import than a whole hook may run, and cannot stop a command with all that
it started. So whatever a hook may ask, and whatever reaches a remote, goes through this runner.

A failure is not an answer. It raises `GitError`, so that a caller cannot take "git would not run"
for "no". Only the commands that exist to reach a remote may use the network.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pm_memory.errors import PmError

if TYPE_CHECKING:
    from subprocess import Popen

LOCAL_SECONDS = 60
_NETWORK_COMMANDS = ("fetch", "push", "ls-remote")
# Set when pm runs inside a git hook or alias. They would point every command at that repository.
INHERITED = (
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX GIT_NAMESPACE "
    "GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES"
).split()
# A partial clone fetches missing objects on demand. Newer gits know the first variable; the
# second stops older ones, because it allows no protocol that exists.
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}

_deadline: ContextVar[float] = ContextVar("git deadline", default=float("inf"))


class GitError(PmError):
    """Git gave no answer. Nothing may be concluded from that, and nothing cached."""


class Output(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def text(self) -> str:
        return self.out.decode("utf-8", "replace").rstrip("\n")


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """All git commands inside the block share this much time."""
    token = _deadline.set(min(_deadline.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


def read(folder: Path, *args: str, stdin: bytes | None = None) -> bytes:
    """The output of a command that must succeed."""
    done = run(folder, *args, stdin=stdin)
    if done.status != 0:
        raise failure(_command(args), done.status, done.err)
    return done.out


def lookup(folder: Path, *args: str, stdin: bytes | None = None) -> str | None:
    """The output of a command that says "no" or "there is none" by exiting with 1, or else None."""
    done = run(folder, *args, stdin=stdin)
    if done.status not in (0, 1):
        raise failure(_command(args), done.status, done.err)
    return None if done.status else done.text


def run(
    folder: Path,
    *args: str,
    stdin: bytes | None = None,
    env: dict[str, str] | None = None,
    timeout: float = LOCAL_SECONDS,
    may_be_cut: bool = False,
) -> Output:
    """Run one git command. It never inherits standard input, which may be the MCP wire.

    With `may_be_cut`, one that takes too long gives what it has written so far.
    """
    import subprocess

    networked = _command(args) in _NETWORK_COMMANDS
    timeout = min(timeout, _deadline.get() - time.monotonic())
    if timeout <= 0:
        raise _too_slow(args)
    # A copy: pm may be a library inside a program that needs its own variables.
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", "LANGUAGE": "C"}
    environment |= ({} if networked else OFFLINE) | (env or {})
    # A password prompt needs the terminal, which a process in a session of its own cannot open.
    may_prompt = networked and environment.get("GIT_TERMINAL_PROMPT") != "0"
    try:
        process = subprocess.Popen(
            [_program(), "-c", "core.quotepath=off", *args],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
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
        out, err = process.communicate(stdin, timeout)
    except BaseException as error:
        _stop(process)
        if not isinstance(error, subprocess.TimeoutExpired):
            raise
        if not may_be_cut:
            raise _too_slow(args) from None
        out, err = error.output or b"", b""
    return Output(process.returncode, out, err.decode("utf-8", "replace").rstrip("\n"))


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


def failure(command: str, status: int, message: str) -> GitError:
    """Git's own message is left out, because it can quote stored text or an address."""
    if "safe.directory" in message:  # the setting's name is the only sign that git gives
        return GitError(
            "GIT_DISTRUSTED",
            "git refuses this repository, because another user owns its folder. If you trust it, "
            'run `git config --global --add safe.directory "$PWD"` at its top.',
        )
    return GitError(
        "GIT_FAILED",
        f"`git {command}` exited with {status}. Run `git status` here to see why. "
        "A partial clone may lack the objects, which pm never fetches.",
    )
