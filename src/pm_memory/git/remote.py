"""Reaching a remote: this clone's settings for it, and fetching and pushing one ref."""

import os
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from pm_memory.base.files import remove_tree
from pm_memory.base.project import Project
from pm_memory.errors import PmError
from pm_memory.git import runner
from pm_memory.git.repo import require_working, split_objects

_OLDEST_GIT = (2, 31)  # the first that takes configuration from the environment
# How this clone reaches its remotes, which the private repository has to be told.
_ACCESS = re.compile(r"(credential|http|url|ssh|protocol)\.|core\.(sshcommand|askpass|gitproxy)$")
_FETCHED, _NEXT = "refs/pm/memory", "refs/pm/next"  # in the private repository
_REMOTE = "pm-sync"
# Git gives these causes in words alone. pm runs it in the C locale.
_LOCKED = re.compile(r"cannot lock ref|failed to (lock|update ref)|stale info|fetch first")
_BROKEN = re.compile(r"corrupt|bad object|is empty|did not send all|not a git repository: ")
_ATTENDED_SECONDS, _UNATTENDED_SECONDS = 1800, 300  # for a fetch or a push
_LOCAL_SECONDS = 600  # enough to import a whole log
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}


def refs_of_origin(project: Project, names: list[str], seconds: float) -> list[str]:
    """The full names of those of these refs that it has. Nobody is asked for a password."""
    done = runner.run(project.root, "ls-remote", "origin", *names, env=_NO_PROMPTS, timeout=seconds)
    return done.text.split()[1::2]


class Raced(Exception):
    """Someone else changed the remote meanwhile: list it again. Says why, for the last attempt."""


class RemoteError(Exception):
    def __init__(self, words: str, *, is_local: bool = False) -> None:
        self.words = words  # git's own, which may hold an address with a password
        self.is_local = is_local


class Config:
    def __init__(self, project: Project) -> None:
        version = re.search(r"(\d+)\.(\d+)", runner.read(project.root, "version").decode())
        if version and (int(version[1]), int(version[2])) < _OLDEST_GIT:
            raise PmError(
                "GIT_TOO_OLD",
                f"sync through git needs git 2.31 or later, and this is {version[0]}. "
                "Upgrade git, or sync with a folder such as ./team-memory.",
            )
        require_working(project)  # or the repository's own settings are silently left out
        listing = runner.read(project.root, "config", "-z", "--list", "--show-scope")
        fields = os.fsdecode(listing).split("\0")
        self._entries: list[tuple[str, str]] = []
        self.access: list[tuple[str, str]] = []  # how this clone reaches its remotes
        for scope, entry in zip(fields[0::2], fields[1::2], strict=False):
            name, has_value, value = entry.partition("\n")
            self._entries.append((name, value if has_value else "true"))
            if scope in ("local", "worktree") and _ACCESS.match(name):
                self.access.append(self._entries[-1])

    def all(self, key: str) -> list[str]:
        return [value for name, value in self._entries if name == key]

    def get(self, key: str, default: str = "") -> str:
        """The last value wins, as in git."""
        return [default, *self.all(key)][-1]

    def rewritten(self, url: str, rule: str = "insteadof") -> str:
        """`url` after the `url.<base>.insteadOf` or `pushInsteadOf` with the longest match."""
        for name, value in sorted(self._entries, key=lambda entry: -len(entry[1])):
            base = re.fullmatch(rf"url\.(.*)\.{rule}", name)
            if base and url.startswith(value):
                return base[1] + url.removeprefix(value)
        return url


class PrivateClone:
    """A bare repository of pm's own, for one ref of a remote. Methods raise `RemoteError`.

    So the user's repository gains no objects, refs or reflog entries, its hooks do not run, and a
    purge can delete all that was fetched.
    """

    def __init__(self, project: Project, config: Config, folder: Path, url: str, ref: str) -> None:
        self.tip = self._tree = ""  # as last fetched
        self._root = project.root
        self._config = config
        self._dir = folder
        self._ref = ref
        self._is_attended = sys.stdin is not None and sys.stdin.isatty()
        self._env = self._environment(url)

    def fetch(self) -> list[str]:
        """The files that the ref holds now."""
        self._fetch()
        listing = self._local("ls-tree", "-r", "-z", "--name-only", self.tip) if self.tip else b""
        return listing.decode("ascii", "replace").split("\0")[:-1]

    def last_message(self) -> str:
        message = self._local("cat-file", "commit", self.tip).partition(b"\n\n")[2]
        return message.decode(errors="replace").strip()

    def read(self, paths: Sequence[str], max_bytes: int) -> dict[str, bytes | None]:
        """Those that exist. One that is too large, or is no file, is None."""
        wanted = "".join(f"{self.tip}:{path}\n" for path in paths).encode()
        lines = self._local("cat-file", "--batch-check", feed=wanted).splitlines()
        found: dict[str, bytes | None] = {}
        blobs = {}
        for path, line in zip(paths, lines, strict=True):
            id, type, *size = line.split()
            if type == b"blob" and int(size[0]) <= max_bytes:
                blobs[path] = id + b"\n"
            elif type != b"missing":
                found[path] = None
        contents = self._local("cat-file", "--batch", feed=b"".join(blobs.values()))
        return found | dict(zip(blobs, split_objects(contents), strict=True))

    def push(
        self, message: str, added: dict[str, bytes], removed: Sequence[str], *, afresh: bool
    ) -> str | None:
        """One commit, with no parent if `afresh`. Returns git's words if the remote refuses it."""
        # It has no e-mail address, even where that is the person's name.
        name = re.sub(r"[<>\n]|@.*", "", self._config.get("user.name", "pm"))
        head = f"commit {_NEXT}\ncommitter {name} <> {max(int(time.time()), 0)} +0000\n"
        head += f"data <<END\n{message}\nEND\n"
        if self.tip and afresh:
            head += f'M 040000 {self._tree} ""\n'  # the same files, and no parent
        elif self.tip:
            head += f"from {self.tip}\n"
        parts = [os.fsencode(head), *(f"D {path}\n".encode() for path in removed)]
        for path, data in added.items():
            parts += [f"M 100644 inline {path}\ndata {len(data)}\n".encode(), data]
        self._local("fast-import", "--quiet", "--force", feed=b"".join(parts))
        options = ["--no-follow-tags", "--recurse-submodules=no"]
        if afresh:
            options.append(f"--force-with-lease={self._ref}:{self.tip}")
        done = self._run("push", "--quiet", *options, _REMOTE, f"{_NEXT}:{self._ref}")
        if done.status == 0:
            return None
        before = self.tip
        self._fetch()
        if self.tip != before or _LOCKED.search(done.err):
            raise Raced(done.err)
        return done.err

    def _fetch(self) -> None:
        options = ["--no-tags", "--no-recurse-submodules"]
        is_new = not (self._dir / "HEAD").is_file()
        if is_new:
            remove_tree(self._dir)
            self._dir.mkdir(mode=0o700, parents=True)
            hashing = self._config.get("extensions.objectformat", "sha1")
            self._local("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
            options.append("--depth=1")
        # The sync lock is held, so these can only be what a killed git left.
        for stale in (*self._dir.glob("*.lock"), *self._dir.glob("refs/pm/*.lock")):
            stale.unlink(missing_ok=True)
        done = self._run("fetch", "--quiet", *options, _REMOTE, f"+{self._ref}:{_FETCHED}")
        if done.status == 0:
            ids = self._local("rev-parse", _FETCHED, f"{_FETCHED}^{{tree}}")
            self.tip, self._tree = ids.decode().split()
        elif "couldn't find remote ref" in done.err:
            self.tip = self._tree = ""
        elif not is_new and _BROKEN.search(done.err):
            remove_tree(self._dir)
            self._fetch()
        elif "not our ref" in done.err:  # its history was replaced during the fetch
            raise Raced(done.err)
        else:
            raise RemoteError(done.err or "git stopped")

    def _local(self, *args: str, feed: bytes = b"") -> bytes:
        done = self._run(*args, feed=feed, seconds=_LOCAL_SECONDS)
        if done.status != 0:
            remove_tree(self._dir)  # it is only a cache, and the next sync makes another
            raise RemoteError(done.err, is_local=True)
        return done.out

    def _run(self, *args: str, feed: bytes = b"", seconds: float = 0) -> runner.Output:
        seconds = seconds or (_ATTENDED_SECONDS if self._is_attended else _UNATTENDED_SECONDS)
        place = f"--git-dir={self._dir}"
        return runner.run(self._root, place, *args, stdin=feed, env=self._env, timeout=seconds)

    def _environment(self, url: str) -> dict[str, str]:
        """The address travels as configuration: it is never an option, nor in a process list."""
        config = [
            *self._config.access,
            (f"remote.{_REMOTE}.url", url),
            (f"remote.{_REMOTE}.pushurl", url),  # or `pushInsteadOf` could push somewhere else
            ("core.hooksPath", os.devnull),
            ("gc.autoDetach", "false"),
            ("maintenance.autoDetach", "false"),
        ]
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + len(config))}
        for number, (key, value) in enumerate(config, first):
            env[f"GIT_CONFIG_KEY_{number}"] = key
            env[f"GIT_CONFIG_VALUE_{number}"] = value
        if not self._is_attended:
            env |= _NO_PROMPTS | {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
            own_ssh = os.environ.keys() & {"GIT_SSH", "GIT_SSH_COMMAND"}
            if not own_ssh and not self._config.get("core.sshcommand"):
                env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"
        return env
